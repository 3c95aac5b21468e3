//! Finds the call that the program made into a library that runs on the checker.
//!
//! `#[track_caller]` stops at the first function without it, so a step in the library is known only
//! by a line of the library. The one replay that a report is written from also records stacks.

use std::backtrace::Backtrace;
use std::sync::OnceLock;

use super::runtime::Site;

/// The directory of the library's sources.
pub(crate) static LIBRARY: OnceLock<&str> = OnceLock::new();

/// The stack, if `site` is in the library.
pub(crate) fn stack_at(site: Site) -> Option<Backtrace> {
    // A function that the library calls through a pointer sees a line of std's.
    let file = site.file();
    let in_library = file.starts_with(LIBRARY.get()?) || file.ends_with("ops/function.rs");
    in_library.then(Backtrace::force_capture)
}

/// One call of the library.
#[derive(Clone, PartialEq)]
pub(crate) struct Call {
    /// Such as `Sender::send`.
    pub(crate) name: String,
    /// The caller's, as `file:line`. There is none for a thread of the library's own.
    pub(crate) line: Option<String>,
    /// The places inside the library that lead from the call to this step.
    pub(crate) route: Vec<String>,
}

/// The frames of `stack` whose place is known, innermost first, as function and `file:line:column`.
fn frames(stack: &Backtrace) -> Vec<(String, String)> {
    // A frame is a line with its function, then one that starts with "at" if its place is known.
    let text = stack.to_string().replace('\\', "/");
    let lines = Vec::from_iter(text.lines().map(str::trim_start));
    let frames = lines.windows(2).filter_map(|pair| {
        let function = pair[0].split_once(": ").map_or(pair[0], |it| it.1);
        Some((function.to_owned(), pair[1].strip_prefix("at ")?.to_owned()))
    });
    frames.collect()
}

/// `Type::method` or `module::function`, from a full path with generic arguments.
fn short_name(function: &str) -> String {
    // A method may be spelt `<Type as Trait>::method` or `module::<impl Trait for Type>::method`.
    let function = function.split_once("<impl ").map_or(function, |it| it.1);
    let function = function.split_once(" for ").map_or(function, |it| it.1);
    let (function, method) = match function.split_once(" as ") {
        Some((of_type, rest)) => (of_type, rest.rsplit_once(">::").map(|it| it.1)),
        None => (function, None),
    };
    let mut depth = 0;
    let plain = function.trim_start_matches('<').chars().filter(|&letter| {
        depth = (depth + i32::from(letter == '<') - i32::from(letter == '>')).max(0);
        depth == 0 && letter != '>'
    });
    let plain = String::from_iter(plain);
    let names = plain.split("::").chain(method);
    let names = Vec::from_iter(names.filter(|it| !it.is_empty() && !it.starts_with('{')));
    names[names.len().saturating_sub(2)..].join("::")
}

impl Call {
    /// `None` in a build without line tables.
    pub(crate) fn of(stack: &Backtrace) -> Option<Call> {
        let frames = frames(stack);
        let (checker, _) = (frames.iter()).find_map(|frame| frame.1.rsplit_once("callers.rs"))?;
        let helpers = [
            "/library/core/",
            "/library/alloc/",
            "/library/std/",
            "/smallbox-",
        ];
        let frames = frames
            .iter()
            .filter(|it| !helpers.iter().any(|helper| it.1.contains(helper)));
        let is_checker = |frame: &&(String, String)| frame.1.starts_with(checker);
        let frames = frames
            .skip_while(is_checker)
            .take_while(|frame| !is_checker(frame));
        let frames = Vec::from_iter(frames);
        // The first frame outside the checker is the library's. A stack spells its path in full.
        let first = &frames.first()?.1;
        let sources = &first[..first.rfind("src/")? + "src/".len()];
        let inside = frames
            .iter()
            .take_while(|frame| frame.1.starts_with(sources))
            .count();
        let line = frames
            .get(inside)
            .and_then(|frame| frame.1.rsplit_once(':'));
        Some(Call {
            name: line.map_or("library code".into(), |_| short_name(&frames[inside - 1].0)),
            line: line.map(|(line, _column)| line.trim_start_matches("./").into()),
            route: frames[..inside]
                .iter()
                .map(|frame| frame.1.clone())
                .collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::short_name;

    #[test]
    fn a_name_keeps_the_type_and_the_method() {
        for (function, short) in [
            ("wakeproof::queue::Sender<T,B>::send", "Sender::send"),
            (
                "<wakeproof::Sender<u8, a::Model>>::send::{{closure}}",
                "Sender::send",
            ),
            (
                "<wakeproof::Pool<R,B> as core::ops::drop::Drop>::drop",
                "Pool::drop",
            ),
            (
                "wakeproof::submit::<impl wakeproof::Client<R,B>>::execute",
                "Client::execute",
            ),
            ("bounded", "bounded"),
        ] {
            assert_eq!(short_name(function), short);
        }
    }
}
