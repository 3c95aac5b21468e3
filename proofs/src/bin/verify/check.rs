//! The interface between the runner and whatever it runs.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// One job for one child process. It yields a row of the table for each of its claims.
pub struct Check {
    /// Unique, together with `engine`.
    pub name: String,
    pub engine: String,
    pub claims: Vec<String>,
    /// A panic, an abort or a hang in here fails every claim, with stderr as the report.
    pub run: Run,
}

/// Gives one verdict for each claim of its check, in their order.
pub type Run = Box<dyn Fn(&Settings) -> Vec<Verdict> + Sync>;

/// What was shown, or a report of why the claim failed.
pub type Verdict = Result<Evidence, String>;

/// The flags that reach a check.
#[derive(clap::Args)]
pub struct Settings {
    /// Search scenarios about 25 times further, and one more timer
    #[arg(long)]
    pub deep: bool,
    /// Write the proof obligations to DIR, as SMT-LIB
    #[arg(long, value_name = "DIR")]
    pub emit: Option<PathBuf>,
}

/// What a check that passed has shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub strength: Strength,
    /// `None` is any number.
    pub threads: Option<usize>,
    /// The limit of the search, in words.
    pub bound: String,
    /// Executions, states or obligations.
    pub executions: usize,
    /// Whether everything within `bound` was covered.
    pub complete: bool,
    /// The run that was found, if that is what the check shows.
    pub trace: Option<String>,
}

/// How much a passed check says, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strength {
    /// For every size, with counts below 2^60.
    Proved,
    /// Every behaviour, at one size.
    Exhaustive,
    /// Every behaviour within a bound, at one size.
    Bounded,
    /// Some behaviours.
    Sampled,
    /// Some behaviours, from a search that was cut short.
    Partial,
    /// One behaviour, which shows something that the product does not promise.
    Witnessed,
    /// Nothing about the product: the engine found a bug that was put there for it.
    Control,
}

impl fmt::Display for Strength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A line of the table.
pub struct Row<'a> {
    pub claim: &'a str,
    pub check: &'a Check,
    pub verdict: Verdict,
    /// The wall time of the whole check.
    pub seconds: f64,
}

impl Check {
    /// Whether the name or a claim contains `filter`, or the engine is `filter`, in any case.
    pub fn matches(&self, filter: &str) -> bool {
        let filter = filter.to_lowercase();
        let mut names = self.claims.iter().chain([&self.name]);
        self.engine.eq_ignore_ascii_case(&filter)
            || names.any(|name| name.to_lowercase().contains(&filter))
    }
}
