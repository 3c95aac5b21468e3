//! The command line.

use std::env;
use std::num::NonZero;
use std::path::PathBuf;

use clap::{Arg, ArgAction, Args, Command, FromArgMatches, Parser};

/// Runs each test many times, under schedules that look for deadlocks and lost wakeups
#[derive(Args)]
pub struct Options {
    /// Check only the tests whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// How many runs of each test that starts a thread [default: 1000, or as many as fit in 10 s]
    #[arg(long, value_name = "N")]
    pub runs: Option<NonZero<u64>>,
    /// Start no more runs of a test after this long
    #[arg(long, value_name = "SECONDS")]
    pub time_limit: Option<NonZero<u64>>,
    /// Which schedules are sampled
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many runs to make at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZero<usize>>,
    /// Make only the Kth of N parts of each test's runs
    #[arg(long, value_name = "K/N", value_parser = parse_shard, default_value = "1/1")]
    pub shard: (u64, u64),
    /// Let a sleep end while other threads could still run
    #[arg(long)]
    pub race_sleeps: bool,
    /// Print the results as one JSON document
    #[arg(long)]
    pub json: bool,
    /// Make the run of a report again
    #[arg(long, value_name = "TOKEN")]
    pub replay: Option<String>,
    /// Replay under gdb
    #[arg(long, requires = "replay", conflicts_with = "json")]
    pub gdb: bool,
    /// Build the tests, and check none
    #[arg(long)]
    pub no_run: bool,
    /// Build in DIR/wakeproof
    #[arg(long, value_name = "DIR")]
    pub target_dir: Option<PathBuf>,
    #[arg(long, hide = true)]
    pub target: Option<String>,
    #[arg(long, hide = true)]
    pub doc: bool,
    /// A failure never stops the other tests.
    #[arg(long, hide = true)]
    no_fail_fast: bool,
    #[command(flatten)]
    pub selection: Selection,
    /// As for `cargo test`: more filters, and the four options above that choose tests
    #[arg(last = true, value_name = "ARGS")]
    harness_arguments: Vec<String>,
    #[arg(skip)]
    pub for_cargo: Vec<CargoFlag>,
}

/// libtest's options that choose tests. They may stand on either side of `--`.
#[derive(Args)]
pub struct Selection {
    /// A filter has to be the whole name
    #[arg(long)]
    pub exact: bool,
    /// Leave out the tests whose names contain this
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,
    /// Check only the ignored tests
    #[arg(long)]
    pub ignored: bool,
    /// Check those as well
    #[arg(long)]
    pub include_ignored: bool,
}

#[derive(Parser)]
#[command(bin_name = "cargo wakeproof test --", no_binary_name = true)]
struct HarnessArguments {
    filters: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Has no effect: a report holds its run's output
    #[arg(long, aliases = ["no-capture", "show-output"])]
    nocapture: bool,
    /// As --jobs
    #[arg(long, value_name = "N")]
    test_threads: Option<NonZero<usize>>,
}

/// One of cargo's own flags, as it is passed on.
pub struct CargoFlag {
    pub group: Group,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Packages,
    Targets,
    Build,
    /// `cargo metadata` takes these too.
    Workspace,
}

/// Each name may have a letter after `/`, and ends in `=` if it takes a value.
const CARGO_FLAGS: [(Group, &str); 4] = [
    (Group::Packages, "package/p= workspace all exclude="),
    (
        Group::Targets,
        "lib bin= bins example= examples test= tests bench= benches all-targets",
    ),
    (
        Group::Build,
        "features/F= all-features no-default-features release/r profile= ignore-rust-version \
         quiet/q verbose/v color=",
    ),
    (
        Group::Workspace,
        "manifest-path= config= locked offline frozen",
    ),
];

fn cargo_flags() -> impl Iterator<Item = (Group, Arg)> {
    let flag = |text: &'static str| {
        let name = text.trim_end_matches('=');
        let (long, letter) = name.split_once('/').unwrap_or((name, ""));
        let flag = Arg::new(long).long(long).short(letter.chars().next());
        let flag = flag.help_heading("Passed on to cargo test");
        match text.ends_with('=') {
            true => flag.action(ArgAction::Append).value_name("VALUE"),
            false => flag.action(ArgAction::Count),
        }
    };
    (CARGO_FLAGS.into_iter())
        .flat_map(move |(group, all)| all.split_whitespace().map(move |it| (group, flag(it))))
}

impl Options {
    /// Exits with a message if the command line is wrong.
    pub fn read() -> Options {
        let test = Options::augment_args(Command::new("test")).args(cargo_flags().map(|it| it.1));
        let command = Command::new("cargo-wakeproof")
            .bin_name("cargo wakeproof")
            .about(env!("CARGO_PKG_DESCRIPTION"))
            .version(env!("CARGO_PKG_VERSION"))
            .subcommand_required(true)
            .arg_required_else_help(true)
            .subcommand(test);
        // Cargo passes the name of its subcommand first.
        let mut words = Vec::from_iter(env::args_os());
        if words.get(1).is_some_and(|word| word == "wakeproof") {
            words.remove(1);
        }
        let matches = command.get_matches_from(words);
        let (_, matches) = matches.subcommand().expect("it is required");
        let mut options = Options::from_arg_matches(matches).unwrap_or_else(|error| error.exit());

        for (group, flag) in cargo_flags() {
            let name = flag.get_id().as_str();
            let texts = match flag.get_action() {
                ArgAction::Count => vec![format!("--{name}"); matches.get_count(name).into()],
                _ => (matches.get_many::<String>(name).into_iter().flatten())
                    .map(|value| format!("--{name}={value}"))
                    .collect(),
            };
            (options.for_cargo).extend(texts.into_iter().map(|text| CargoFlag { group, text }));
        }

        let more = HarnessArguments::parse_from(&options.harness_arguments);
        options.filters.extend(more.filters);
        options.jobs = options.jobs.or(more.test_threads);
        options.selection.skip.extend(more.selection.skip);
        options.selection.exact |= more.selection.exact;
        options.selection.ignored |= more.selection.ignored;
        options.selection.include_ignored |= more.selection.include_ignored;
        options
    }

    pub fn cargo_flags(&self, group: Group) -> impl Iterator<Item = &str> {
        let flags = self.for_cargo.iter().filter(move |it| it.group == group);
        flags.map(|flag| flag.text.as_str())
    }
}

fn parse_shard(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers = text.split_once('/');
    let shard = numbers.and_then(|(part, of)| Some((part.parse().ok()?, of.parse().ok()?)));
    let shard = shard.filter(|(part, of)| (1..=*of).contains(part));
    shard.ok_or("expected K/N, with K from 1 to N, such as 2/8")
}
