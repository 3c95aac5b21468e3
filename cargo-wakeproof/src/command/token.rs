//! A failed run as one word.

use anyhow::Result;
use wakeproof_explore::{BadToken, TokenFormat};
use wakeproof_runtime::protocol::Plan;
use wakeproof_runtime::wire::Wire;

/// Raise the version with any change to `Plan`, or to what the scheduler does with one.
const FORMAT: TokenFormat = TokenFormat {
    prefix: "wpt",
    version: 1,
};

pub struct Token {
    /// `Test::id`.
    pub test: u64,
    /// Of the steps that the run took.
    pub digest: u32,
    pub plan: Plan,
}

impl Token {
    pub fn encode(&self) -> String {
        FORMAT.encode([vec![self.test, self.digest.into()], self.plan.words()])
    }

    pub fn decode(text: &str) -> Result<Token, BadToken> {
        let parse = |parts: Vec<Vec<u64>>| {
            let mut words = parts.into_iter().flatten();
            Some(Token {
                test: words.next()?,
                digest: words.next()?.try_into().ok()?,
                plan: Plan::take(&mut words)?,
            })
        };
        parse(FORMAT.decode(text)?).ok_or(BadToken::Garbled(FORMAT))
    }
}

/// The part of a run's digest that a token holds.
pub fn digest(whole: u64) -> u32 {
    (whole >> 32) as u32
}
