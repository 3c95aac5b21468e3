//! The command line.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, value_parser};

use crate::cells::{self, Cell, Group};
use crate::workloads::{Contender, Shape};

/// Times wakeproof and its peers in turn, and prints the ratios.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench compare --")]
pub struct Options {
    /// Run the cells whose names contain any of these, such as "3x5 cap=100"
    filters: Vec<String>,
    /// Run these groups only
    #[arg(short, long, value_delimiter = ',')]
    group: Vec<Group>,
    /// Compare with these peers only; "wakeproof" means with none
    #[arg(short, long, value_delimiter = ',')]
    peers: Vec<Contender>,
    /// Runs of each contender in each cell, of which the median counts
    #[arg(short, long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Milliseconds that each throughput run should take
    #[arg(short, long, default_value_t = 30, value_parser = value_parser!(u64).range(1..=60_000))]
    pub millis: u64,
    /// Print every peer's figure, not only the best
    #[arg(short, long)]
    pub verbose: bool,
    /// Print the names of the cells, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Rewrite docs/performance.md and its plots from a run of every cell
    #[arg(long, conflicts_with_all = ["filters", "group", "peers", "list", "OwnShape"])]
    pub write: bool,
    #[command(flatten)]
    own: Option<OwnShape>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Your own shape, in place of the standard cells")]
struct OwnShape {
    /// Senders, or clients of a pool
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u16).range(1..=1024))]
    senders: u16,
    /// Receivers, or workers
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u16).range(1..=1024))]
    receivers: u16,
    /// Items or tasks that may wait
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u32).range(..=1 << 20))]
    capacity: u32,
    /// Nanoseconds of computation for each item or task
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u64).range(..=1_000_000_000))]
    task_ns: u64,
    /// Bytes in each item or closure; 0, 24, 40 and 128 run `execute` only, and `submit` needs 8
    #[arg(long, default_value = "8", value_parser = payload_sizes())]
    payload: usize,
}

fn payload_sizes() -> impl TypedValueParser<Value = usize> {
    PossibleValuesParser::new(["0", "8", "24", "40", "64", "128", "1024"])
        .try_map(|bytes| bytes.parse::<usize>())
}

impl Options {
    pub fn cells(&self) -> Vec<Cell> {
        let mut cells = match &self.own {
            None => cells::standard(),
            Some(own) => {
                let shape = Shape::new(
                    own.senders.into(),
                    own.receivers.into(),
                    own.capacity as usize,
                );
                cells::custom(shape.payload(own.payload).task_nanos(own.task_ns))
            }
        };
        cells.retain(|cell| {
            let name = cell.to_string();
            (self.group.is_empty() || self.group.contains(&cell.group))
                && (self.filters.is_empty()
                    || self.filters.iter().any(|filter| name.contains(filter)))
        });
        cells
    }

    /// Whether the shape is the user's, for which there are no targets.
    pub fn has_own_shape(&self) -> bool {
        self.own.is_some()
    }

    pub fn includes(&self, contender: Contender) -> bool {
        contender == Contender::Wakeproof
            || self.peers.is_empty()
            || self.peers.contains(&contender)
    }
}
