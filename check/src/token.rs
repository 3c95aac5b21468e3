//! A schedule and its rules as one word: `wp2-RULES-RUN-DEVIATION...-CHECKSUM`.

use std::fmt;
use std::time::Duration;

use wakeproof_explore::{BadToken, TokenFormat};

use crate::runtime::{Carrier, Deviation, Execution, PATIENCE, Places, Question, Rules, Schedule};
use crate::runtime::{Setup, Turn};

const FORMAT: TokenFormat = TokenFormat {
    prefix: "wp",
    version: 2,
};

pub(crate) struct Token {
    pub(crate) rules: Rules,
    pub(crate) schedule: Schedule,
}

/// A token keeps this much of a schedule's digest.
fn short(digest: u64) -> u64 {
    digest % (1 << 32)
}

fn size(number: u64) -> Option<usize> {
    number.try_into().ok()
}

impl Token {
    pub(crate) fn of(execution: &Execution) -> Self {
        Token {
            rules: execution.rules.clone(),
            schedule: execution.schedule.clone(),
        }
    }

    /// Whether a recorded execution begins with the steps that this token was made from.
    pub(crate) fn fits(&self, execution: &Execution) -> bool {
        let Some(last) = self.schedule.events.checked_sub(1) else {
            return true;
        };
        let step = (execution.recording.as_ref()).and_then(|it| it.trace.get(last));
        step.is_some_and(|step| short(step.digest) == short(self.schedule.digest))
    }

    pub(crate) fn parse(text: &str) -> Result<Self, BadToken> {
        Self::from_parts(&FORMAT.decode(text)?).ok_or(BadToken::Garbled(FORMAT))
    }

    fn from_parts(parts: &[Vec<u64>]) -> Option<Self> {
        let [rules, run, deviations @ ..] = parts else {
            return None;
        };
        let &[flags, seconds, nanos, max_steps, polling, ref places @ ..] = &rules[..] else {
            return None;
        };
        let [patience, events, digest] = run[..].try_into().ok()?;
        let (polling, endless) = places.split_at_checked(size(polling)?)?;
        let flag = |bit: u32| flags >> bit & 1 == 1;
        let deviation = |part: &Vec<u64>| {
            let [thread, question, nth, answer] = <[u64; 4]>::try_from(&part[..]).ok()?.map(size);
            let turn = Turn {
                thread: thread?,
                question: *Question::ALL.get(question?)?,
                nth: nth?,
            };
            answer.map(|answer| Deviation { turn, answer })
        };
        let rules = Rules {
            allow_polling: flag(0),
            allow_panics: flag(1),
            long_timeout: Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanos))?,
            max_steps: size(max_steps)?,
            polling: Places(polling.to_vec()),
            endless: Places(endless.to_vec()),
        };
        let setup = Setup {
            unlock_points: flag(2),
            gaps: flag(3),
            patience: size(patience).filter(|&it| it < PATIENCE.len())?,
            carrier: if flag(4) {
                Carrier::OsThreads
            } else {
                Carrier::Coroutines
            },
        };
        let schedule = Schedule {
            setup,
            deviations: deviations.iter().map(deviation).collect::<Option<_>>()?,
            events: size(events)?,
            digest,
        };
        Some(Token { rules, schedule })
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rules, schedule, setup) = (&self.rules, &self.schedule, self.schedule.setup);
        let flags = [
            rules.allow_polling,
            rules.allow_panics,
            setup.unlock_points,
            setup.gaps,
            setup.carrier == Carrier::OsThreads,
        ];
        let fixed = [
            (flags.iter().rev()).fold(0, |bits, &flag| bits << 1 | u64::from(flag)),
            rules.long_timeout.as_secs(),
            rules.long_timeout.subsec_nanos().into(),
            rules.max_steps as u64,
            rules.polling.0.len() as u64,
        ];
        let head = [
            [&fixed[..], &rules.polling.0, &rules.endless.0].concat(),
            vec![
                setup.patience as u64,
                schedule.events as u64,
                short(schedule.digest),
            ],
        ];
        let deviations = schedule
            .deviations
            .iter()
            .map(|&Deviation { turn, answer }| {
                let numbers = [turn.thread, turn.question as usize, turn.nth, answer];
                numbers.map(|it| it as u64).to_vec()
            });
        f.write_str(&FORMAT.encode(head.into_iter().chain(deviations)))
    }
}
