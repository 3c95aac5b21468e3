//! Finds the line of the program that called into this crate's queue or pool.
//!
//! `#[track_caller]` stops at the first function without it, so a step in the kernel is known only
//! by a line of the kernel. The one replay that a report is written from also records stacks.

use std::backtrace::Backtrace;

use super::runtime::Site;

const THIS_FILE: &str = "model/callers.rs";

/// The function at the root of every model thread. What lies below it is the engine.
const THREAD_ROOT: &str = "model::runtime::threads::catch";

/// The stack, if `site` is in this crate.
pub(super) fn stack_at(site: Site) -> Option<Backtrace> {
    let sources = &file!()[..file!().len() - THIS_FILE.len()];
    let in_this_crate = site.file().starts_with(sources);
    in_this_crate.then(Backtrace::force_capture)
}

/// The innermost line of `stack` that is neither this crate's nor std's, as `file:line`. There is
/// none for an idle worker, or in a build without line tables.
pub(super) fn caller(stack: &Backtrace) -> Option<String> {
    // A frame is a line with its function, then one that starts with "at" if its place is known.
    let text = stack.to_string().replace('\\', "/");
    let lines = text.lines().take_while(|line| !line.contains(THREAD_ROOT));
    let mut places = lines.filter_map(|line| line.trim_start().strip_prefix("at "));
    let (sources, _) = places.find_map(|place| place.rsplit_once("model/"))?;
    let is_library = |place: &str| {
        let libraries = [
            "/library/core/",
            "/library/alloc/",
            "/library/std/",
            "/smallbox-",
        ];
        place.starts_with(sources) || libraries.iter().any(|library| place.contains(library))
    };
    let (line, _column) = places.find(|place| !is_library(place))?.rsplit_once(':')?;
    Some(line.trim_start_matches("./").into())
}
