//! A schedule as one word that is safe in a shell: `wp1-RULES-STEPS-DEVIATION...-CHECKSUM`.
//!
//! Each part is hexadecimal numbers joined by dots.

use std::fmt;
use std::hash::Hasher;
use std::time::Duration;

use super::runtime::{Deviation, Execution, Fnv, Question, Rules, Step, Turn, fingerprint};

/// Raised whenever the same token would name another schedule.
const VERSION: u32 = 1;
const PREFIX: &str = "wp";

pub(crate) struct Token {
    pub(crate) rules: Rules,
    pub(crate) deviations: Vec<Deviation>,
    /// How many steps the execution had, and their fingerprint.
    pub(crate) steps: usize,
    fingerprint: u32,
}

pub(crate) enum BadToken {
    Garbled,
    Version(u32),
    /// It is sound, but not of this program.
    Outdated,
}

fn checksum(text: &str) -> String {
    let mut sum = Fnv::default();
    sum.write(text.as_bytes());
    format!("{:08x}", sum.finish())
}

fn numbers<const N: usize>(part: &str) -> Option<[u64; N]> {
    let numbers = part.split('.').map(|it| u64::from_str_radix(it, 16).ok());
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl Token {
    pub(crate) fn of(execution: &Execution) -> Self {
        Token {
            rules: execution.rules,
            deviations: execution.deviations.clone(),
            steps: execution.trace.len(),
            fingerprint: fingerprint(&execution.trace),
        }
    }

    /// Whether `trace` begins with the steps that this token was made from.
    pub(crate) fn fits(&self, trace: &[Step]) -> bool {
        (trace.get(..self.steps)).is_some_and(|steps| fingerprint(steps) == self.fingerprint)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, BadToken> {
        let text = text.trim();
        let version = (text.strip_prefix(PREFIX)).and_then(|it| it.split_once('-')?.0.parse().ok());
        match version {
            Some(VERSION) => Self::parse_current(text).ok_or(BadToken::Garbled),
            Some(other) => Err(BadToken::Version(other)),
            None => Err(BadToken::Garbled),
        }
    }

    fn parse_current(text: &str) -> Option<Self> {
        let (text, _) = (text.rsplit_once('-')).filter(|&(text, sum)| checksum(text) == sum)?;
        let size = |number: u64| usize::try_from(number).ok();
        let mut parts = text.split('-').skip(1);
        let [allow_polling, seconds, nanos, max_steps] = numbers(parts.next()?)?;
        let [steps, fingerprint] = numbers(parts.next()?)?;
        let deviation = |part| {
            let [thread, question, nth, answer] = numbers(part)?.map(size);
            let turn = Turn {
                thread: thread?,
                question: *Question::ALL.get(question?)?,
                nth: nth?,
            };
            answer.map(|answer| Deviation { turn, answer })
        };
        let long_timeout = Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanos))?;
        Some(Token {
            rules: Rules {
                allow_polling: allow_polling != 0,
                long_timeout,
                max_steps: size(max_steps)?,
            },
            deviations: parts.map(deviation).collect::<Option<_>>()?,
            steps: size(steps)?,
            fingerprint: fingerprint.try_into().ok()?,
        })
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!(
            "{PREFIX}{VERSION}-{:x}.{:x}.{:x}.{:x}-{:x}.{:x}",
            u8::from(self.rules.allow_polling),
            self.rules.long_timeout.as_secs(),
            self.rules.long_timeout.subsec_nanos(),
            self.rules.max_steps,
            self.steps,
            self.fingerprint,
        );
        for Deviation { turn, answer } in &self.deviations {
            let (thread, question, nth) = (turn.thread, turn.question as usize, turn.nth);
            text += &format!("-{thread:x}.{question:x}.{nth:x}.{answer:x}");
        }
        write!(f, "{text}-{}", checksum(&text))
    }
}

impl fmt::Display for BadToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            BadToken::Garbled => write!(
                f,
                "the replay token is garbled. Copy all of it from the report; \
                 it starts with {PREFIX}{VERSION}-"
            ),
            BadToken::Version(other) => write!(
                f,
                "the replay token is outdated: it is of version {other}, and this wakeproof reads \
                 version {VERSION}. Run the check again for a new one."
            ),
            BadToken::Outdated => write!(
                f,
                "the replay token is outdated: the body does not take the steps that it records. \
                 The code has changed, or the token is of another test. Run the check again without \
                 it, or run only the test that it is from."
            ),
        }
    }
}
