//! Finds the line of the program that called into a library that runs on the checker.
//!
//! `#[track_caller]` stops at the first function without it, so a step in the library is known only
//! by a line of the library. The one replay that a report is written from also records stacks.

use std::backtrace::Backtrace;
use std::sync::OnceLock;

use super::runtime::Site;

/// The directory of the library's sources.
pub(crate) static LIBRARY: OnceLock<&str> = OnceLock::new();

/// The function at the root of every model thread. What lies below it is the engine.
const THREAD_ROOT: &str = "wakeproof_check::runtime::threads::catch";

/// The stack, if `site` is in the library.
pub(crate) fn stack_at(site: Site) -> Option<Backtrace> {
    let in_library = site.file().starts_with(LIBRARY.get()?);
    in_library.then(Backtrace::force_capture)
}

/// The innermost line of `stack` that is neither the library's nor std's, as `file:line`. There is
/// none for an idle worker, or in a build without line tables.
pub(crate) fn caller(stack: &Backtrace) -> Option<String> {
    // A frame is a line with its function, then one that starts with "at" if its place is known.
    let text = stack.to_string().replace('\\', "/");
    let lines = text.lines().take_while(|line| !line.contains(THREAD_ROOT));
    let mut places = lines.filter_map(|line| line.trim_start().strip_prefix("at "));
    let (checker, _) = places.find_map(|place| place.rsplit_once("callers.rs"))?;
    // The first frame outside the checker is the library's. A stack spells its path in full.
    let first = places.find(|place| !place.starts_with(checker) && !place.contains("/library/"))?;
    let sources = &first[..first.rfind("src/")? + "src/".len()];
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
