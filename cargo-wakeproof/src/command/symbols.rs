//! Turns return addresses into the lines of the user's code, and the call that was made there.

use std::path::Path;

use addr2line::Loader;

use super::cargo::Executable;

/// What a path holds just before a dependency's own directory.
const DOWNLOADS: [&str; 2] = ["/registry/src/", "/git/checkouts/"];
/// The same for std.
const TOOLCHAIN: [&str; 3] = ["/rustc/", "/rust/deps/", "/lib/rustlib/"];

pub struct Symbols<'a> {
    loader: Option<Loader>,
    root: &'a Path,
}

/// Where a thread is.
#[derive(Default)]
pub struct Place {
    /// What the first line calls, such as `Mutex::lock`.
    pub call: Option<String>,
    /// `file:line`, innermost first. They are of the user's code, or else one of a dependency's.
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    User,
    Dependency,
    Toolchain,
}

struct Frame {
    function: String,
    line: String,
    origin: Origin,
}

impl<'a> Symbols<'a> {
    pub fn of(executable: &'a Executable) -> Self {
        Symbols {
            loader: Loader::new(&executable.launch.program).ok(),
            root: &executable.workspace_root,
        }
    }

    pub fn place(&self, addresses: &[u64]) -> Place {
        let frames = Vec::from_iter(addresses.iter().flat_map(|&it| self.frames(it)));
        let first = |origin| frames.iter().position(|frame| frame.origin == origin);
        let Some(first) = first(Origin::User).or(first(Origin::Dependency)) else {
            return Place::default();
        };
        let mut callers = Vec::from_iter(
            frames[first + 1..]
                .iter()
                .filter(|it| it.origin == Origin::User),
        );
        // `#[test]` wraps its function in a closure, which libtest calls.
        if frames.iter().any(|it| it.function.starts_with("test::")) {
            callers.pop_if(|it| it.function.contains("{closure"));
        }
        let lines = [&frames[first]].into_iter().chain(callers);
        let mut lines = Vec::from_iter(lines.map(|frame| frame.line.clone()));
        lines.dedup();
        let call = frames[..first].last().map(|it| short_name(&it.function));
        Place { call, lines }
    }

    /// The function that makes the call, and those that it is inlined in.
    fn frames(&self, return_address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        let Some(Ok(mut found)) = self
            .loader
            .as_ref()
            .map(|it| it.find_frames(return_address - 1))
        else {
            return frames;
        };
        while let Ok(Some(frame)) = found.next() {
            let function = frame.function.as_ref().and_then(|it| it.demangle().ok());
            let (file, line) = frame.location.map_or((None, None), |it| (it.file, it.line));
            let (origin, file) = self.classify(file.unwrap_or_default());
            frames.push(Frame {
                function: function.unwrap_or_default().into_owned(),
                line: line.map_or(file.to_owned(), |line| format!("{file}:{line}")),
                origin,
            });
        }
        frames
    }

    /// Whose file it is, and its path without what every reader knows.
    fn classify<'f>(&self, file: &'f str) -> (Origin, &'f str) {
        let file = (Path::new(file).strip_prefix(self.root).ok())
            .and_then(Path::to_str)
            .unwrap_or(file);
        let download = DOWNLOADS
            .iter()
            .find_map(|it| file.split_once(it)?.1.split_once('/'));
        match download {
            Some((_, path)) => (Origin::Dependency, path),
            None if file.is_empty() || TOOLCHAIN.iter().any(|it| file.contains(it)) => {
                (Origin::Toolchain, file)
            }
            None => (Origin::User, file),
        }
    }
}

/// A function as its caller would write it.
fn short_name(function: &str) -> String {
    if let Some((_, dropped)) = function.split_once("drop_in_place") {
        if dropped.ends_with("}>") {
            return "drop(closure)".to_owned();
        }
        let dropped = segments(dropped.trim_start_matches(':'));
        return format!("drop({})", dropped.last().map_or("_", String::as_str));
    }
    let function = function
        .find("<impl ")
        .map_or(function, |start| &function[start..]);
    match &segments(function)[..] {
        [.., owner, name] if owner.starts_with(char::is_uppercase) => format!("{owner}::{name}"),
        [root, module, .., name] if root == "std" || root == "core" => format!("{module}::{name}"),
        [root, .., name] => format!("{root}::{name}"),
        other => other.concat(),
    }
}

/// The parts of a path, with `<Type as Trait>` as `Type`, and without generic arguments or closures.
fn segments(path: &str) -> Vec<String> {
    let (mut plain, mut depth) = (String::new(), 0);
    let mut shown_depth = i32::from(path.starts_with('<'));
    for letter in path.replace("->", "").replace(" as ", "\0").chars() {
        match letter {
            '<' => depth += 1,
            '>' => {
                depth -= 1;
                shown_depth = shown_depth.min(depth);
            }
            '\0' if depth == shown_depth => shown_depth = 0,
            _ if depth <= shown_depth => plain.push(letter),
            _ => {}
        }
    }
    let parts = plain
        .split("::")
        .filter(|it| !it.is_empty() && !it.starts_with('{'));
    parts.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_as_a_caller_writes_them() {
        for (function, short) in [
            ("std::sync::poison::mutex::Mutex<T>::lock", "Mutex::lock"),
            ("<std::sync::mpsc::Receiver<u8>>::recv", "Receiver::recv"),
            ("<a::Iter<T> as core::iter::Iterator>::next", "Iter::next"),
            ("std::thread::functions::sleep", "thread::sleep"),
            (
                "std::thread::scoped::scope::<fn() -> u8, u8>",
                "thread::scope",
            ),
            (
                "std::thread::scoped::<impl std::thread::Builder>::spawn",
                "Builder::spawn",
            ),
            ("rayon_core::join::join::{{closure}}", "rayon_core::join"),
            (
                "core::ptr::drop_in_place<std::sync::MutexGuard<a::B>>",
                "drop(MutexGuard)",
            ),
        ] {
            assert_eq!(super::short_name(function), short);
        }
    }
}
