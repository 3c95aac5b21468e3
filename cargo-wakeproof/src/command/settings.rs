//! `[package.metadata.wakeproof]`, and the same table of the workspace.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::options::Options;

const RUNS: u64 = 1_000;
const TIME_LIMIT: u64 = 10;
const RUN_LIMIT: u64 = 60;
/// A container's quota can lower the count that std reports, and nearly every machine has two.
const CORES: usize = 2;

/// Settings as they are written.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    skip: Option<bool>,
    runs: Option<NonZero<u64>>,
    time_limit: Option<NonZero<u64>>,
    run_limit: Option<NonZero<u64>>,
    polls: Option<bool>,
    race_sleeps: Option<bool>,
    spurious_wakeups: Option<bool>,
    cores: Option<NonZero<u8>>,
    /// By a test's name, in which `*` stands for any text.
    #[serde(default)]
    tests: BTreeMap<String, Table>,
}

/// The settings of one test.
pub struct Settings {
    pub skip: bool,
    pub runs: u64,
    /// For all runs together.
    pub time_limit: Option<Duration>,
    /// For one run, in seconds.
    pub run_limit: u64,
    pub polls: bool,
    pub race_sleeps: bool,
    pub spurious_wakeups: bool,
    pub cores: usize,
}

impl Table {
    /// Reads the `wakeproof` entry of a `metadata` table.
    pub fn read(metadata: &serde_json::Value) -> Result<Table> {
        let table = metadata.get("wakeproof").map(Table::deserialize);
        let table = table.transpose()?.unwrap_or_default();
        let is_flat = table.tests.values().all(|test| test.tests.is_empty());
        ensure!(
            is_flat,
            "a test's settings cannot have `tests` of their own"
        );
        Ok(table)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.tests.keys().map(String::as_str)
    }
}

impl Settings {
    /// A test's own entry comes first, then the command line, and then `tables` in their order.
    pub fn of(test: &str, tables: &[Table], options: &Options) -> Settings {
        let entries = tables.iter().flat_map(|table| &table.tests);
        let mut entries = Vec::from_iter(entries.filter(|(pattern, _)| matches(pattern, test)));
        entries.sort_by_key(|(pattern, _)| (pattern.contains('*'), usize::MAX - pattern.len()));
        let command_line = Table {
            runs: options.runs,
            time_limit: options.time_limit,
            race_sleeps: options.race_sleeps.then_some(true),
            ..Table::default()
        };
        let own = entries.into_iter().map(|(_, table)| table);
        let all = Vec::from_iter(own.chain([&command_line]).chain(tables));
        let flag = |get: fn(&Table) -> Option<bool>| all.iter().copied().find_map(get);
        let number = |get: fn(&Table) -> Option<NonZero<u64>>| {
            all.iter().copied().find_map(get).map(NonZero::get)
        };
        let runs = number(|it| it.runs);
        // Whoever names a number of runs gets that many.
        let time_limit = number(|it| it.time_limit).or(runs.is_none().then_some(TIME_LIMIT));
        Settings {
            skip: flag(|it| it.skip).unwrap_or(false),
            runs: runs.unwrap_or(RUNS),
            time_limit: time_limit.map(Duration::from_secs),
            run_limit: number(|it| it.run_limit).unwrap_or(RUN_LIMIT),
            polls: flag(|it| it.polls).unwrap_or(false),
            race_sleeps: flag(|it| it.race_sleeps).unwrap_or(false),
            spurious_wakeups: flag(|it| it.spurious_wakeups).unwrap_or(true),
            cores: number(|it| it.cores.map(Into::into)).map_or(CORES, |cores| cores as usize),
        }
    }
}

pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    name.strip_prefix(start).is_some_and(|name| {
        (0..=name.len()).any(|skipped| name.get(skipped..).is_some_and(|it| matches(rest, it)))
    })
}
