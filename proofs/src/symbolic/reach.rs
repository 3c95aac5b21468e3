//! A guard against a proof that leaves code out: every function of `protocol` must be called by
//! the machine, or by a function that is. It goes by the names in the source text, so it cannot
//! tell if the machine's own code is run. The walk checks that each of the machine's calls is made.

use std::fs;
use std::io;
use std::path::Path;

/// Fails if a function of `protocol` is not reached.
pub fn check() -> Result<(), String> {
    let proofs = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path| code_in(&proofs.join(path)).map_err(|error| format!("{path}: {error}"));
    let model = read("src/machine")? + &read("../src/invariant")?;
    match unreached(&model, &read("../src/protocol")?)[..] {
        [] => Ok(()),
        ref names => Err(format!(
            "No step of the proof calls these functions of `protocol`: {}",
            names.join(", ")
        )),
    }
}

/// The Rust in a directory, without its comments.
fn code_in(directory: &Path) -> io::Result<String> {
    let mut code = String::new();
    for entry in fs::read_dir(directory)? {
        for line in fs::read_to_string(entry?.path())?.lines() {
            code.push_str(line.split_once("//").map_or(line, |(code, _)| code));
            code.push('\n');
        }
    }
    Ok(code)
}

fn unreached<'a>(model: &str, protocol: &'a str) -> Vec<&'a str> {
    let definitions = protocol.split(" fn ").skip(1);
    let mut functions = Vec::from_iter(definitions.filter_map(|text| text.split_once('(')));
    assert!(!functions.is_empty(), "`protocol` has no functions");
    // The model has helpers of its own, so there only a call on the protocol's state counts.
    let receivers = ["state.", "outlet.", "State::", "Outlet::", "Queued::"];
    let is_root = |name| (receivers.iter()).any(|it| model.contains(&format!("{it}{name}(")));
    let mut reached = Vec::from_iter(functions.extract_if(.., |(name, _)| is_root(*name)));
    while let Some((_, body)) = reached.pop() {
        let is_called =
            |name| body.contains(&format!(".{name}(")) || body.contains(&format!("::{name}("));
        reached.extend(functions.extract_if(.., |(name, _)| is_called(*name)));
    }
    functions.into_iter().map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_no_step_calls_is_named() {
        let protocol = "pub fn put(&self) { self.accept() } fn accept(&self) {} \
                        pub fn steal(&self) { self.sneak() } fn sneak(&self) {}";
        let model = "world.state.put(); self.steal();";
        assert_eq!(unreached(model, protocol), ["steal", "sneak"]);
    }
}
