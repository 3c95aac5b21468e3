//! A schedule as one word that is safe in a shell.

use std::fmt;
use std::hash::Hasher;

/// One checker's tokens: `PREFIX VERSION-PART-...-CHECKSUM`, without the space. Each part is
/// hexadecimal numbers joined by dots. What they mean is up to the checker.
///
/// ```
/// use wakeproof_explore::{BadToken, TokenFormat};
///
/// let format = TokenFormat { prefix: "wp", version: 2 };
/// let token = format.encode([vec![1, 255], vec![3]]);
/// assert!(token.starts_with("wp2-1.ff-3-"));
/// assert_eq!(format.decode(&token), Ok(vec![vec![1, 255], vec![3]]));
///
/// assert_eq!(format.decode(&token.replace("ff", "fe")), Err(BadToken::Garbled(format)));
/// let newer = TokenFormat { version: 3, ..format };
/// assert_eq!(newer.decode(&token), Err(BadToken::Version { found: 2, expected: 3 }));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TokenFormat {
    /// Letters that say which checker a token is for.
    pub prefix: &'static str,
    /// Raised whenever the same token would name another schedule.
    pub version: u32,
}

impl TokenFormat {
    /// The token for these parts, none of which may be empty.
    pub fn encode<P: AsRef<[u64]>>(self, parts: impl IntoIterator<Item = P>) -> String {
        let mut text = format!("{}{}", self.prefix, self.version);
        for part in parts {
            let numbers: Vec<_> = part.as_ref().iter().map(|it| format!("{it:x}")).collect();
            text = text + "-" + &numbers.join(".");
        }
        format!("{text}-{}", checksum(&text))
    }

    /// The parts of a token. Fails if it is of another version, or was not copied whole.
    pub fn decode(self, token: &str) -> Result<Vec<Vec<u64>>, BadToken> {
        let (token, expected) = (token.trim(), self.version);
        let rest = token.strip_prefix(self.prefix);
        match rest.and_then(|it| it.split_once('-')?.0.parse().ok()) {
            Some(found) if found != expected => Err(BadToken::Version { found, expected }),
            Some(_) => parts(token).ok_or(BadToken::Garbled(self)),
            None => Err(BadToken::Garbled(self)),
        }
    }
}

fn parts(token: &str) -> Option<Vec<Vec<u64>>> {
    let (text, _) = (token.rsplit_once('-')).filter(|&(text, sum)| checksum(text) == sum)?;
    let number = |digits| u64::from_str_radix(digits, 16).ok();
    let parts = text.split('-').skip(1);
    parts
        .map(|it| it.split('.').map(number).collect())
        .collect()
}

fn checksum(text: &str) -> String {
    let mut sum = Fnv::default();
    sum.write(text.as_bytes());
    format!("{:08x}", sum.finish())
}

/// Why a token is refused. `Display` says what to do about it.
///
/// ```
/// assert!(wakeproof_explore::BadToken::Outdated.to_string().contains("outdated"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadToken {
    /// It is no whole token of this format.
    Garbled(TokenFormat),
    /// Another release made it.
    Version {
        /// The token's version.
        found: u32,
        /// The version that this release reads.
        expected: u32,
    },
    /// It is sound, but the program does not take the steps that it records.
    Outdated,
}

impl fmt::Display for BadToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            BadToken::Garbled(TokenFormat { prefix, version }) => write!(
                f,
                "the replay token is garbled. Copy all of it from the report; \
                 it starts with {prefix}{version}-"
            ),
            BadToken::Version { found, expected } => write!(
                f,
                "the replay token is outdated: it is of version {found}, and this wakeproof reads \
                 version {expected}. Run the check again for a new one."
            ),
            BadToken::Outdated => write!(
                f,
                "the replay token is outdated: the test does not take the steps that it records. \
                 The code has changed, or the token is of another test. Run the check again without \
                 it, or run only the test that it is from."
            ),
        }
    }
}

impl std::error::Error for BadToken {}

/// FNV-1a, for a token's digest of the steps taken. Unlike std's hasher it is the same in every
/// release, and on 32 and 64 bits.
///
/// ```
/// use std::hash::Hasher;
///
/// let mut digest = wakeproof_explore::Fnv::default();
/// digest.write(b"a");
/// assert_eq!(digest.finish(), 0xe40c_292c);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Fnv(u32);

impl Default for Fnv {
    fn default() -> Self {
        Fnv(0x811c_9dc5)
    }
}

impl Hasher for Fnv {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
    }

    fn write_usize(&mut self, number: usize) {
        self.write(&(number as u64).to_le_bytes());
    }

    fn finish(&self) -> u64 {
        self.0.into()
    }
}
