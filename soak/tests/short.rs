//! A few seconds of the soak.

use std::process::Command;

#[test]
fn a_short_soak_loses_nothing() {
    let soak = Command::new(env!("CARGO_BIN_EXE_soak"))
        .args(["--seconds", "3"])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&soak.stdout);
    assert!(
        soak.status.success(),
        "{report}{}",
        String::from_utf8_lossy(&soak.stderr)
    );
    assert!(report.contains("of 2 to 256 threads"), "{report}");
    let is_zero = |name| {
        let line = report.lines().find_map(|line| line.strip_prefix(name));
        line.unwrap().trim() == "0"
    };
    assert!(
        ["lost", "doubled", "hung"].into_iter().all(is_zero),
        "{report}"
    );
    let exercised = [
        "run or received",
        "handed back",
        "dropped with a reason",
        "seeded spawn failures",
        #[cfg(unix)]
        "real spawn failures",
    ];
    assert!(!exercised.into_iter().any(is_zero), "{report}");
}
