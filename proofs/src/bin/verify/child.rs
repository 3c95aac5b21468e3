//! A check in a process of its own, so that an abort or a hang fails its rows and nothing else.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::check::Verdict;

/// The child's side: its verdicts are the last line of its stdout.
pub fn answer(verdicts: &[Verdict]) -> io::Result<()> {
    writeln!(io::stdout(), "\n{}", serde_json::to_string(verdicts)?)
}

/// The parent's side: exactly one verdict for each of `claims`, whatever the child does.
pub fn ask(mut command: Command, claims: usize, timeout: Duration) -> io::Result<Vec<Verdict>> {
    // Files, because a full pipe would block the child while we wait for it.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    let ending = match child.wait_timeout(timeout)? {
        None => {
            child.kill()?;
            child.wait()?;
            format!("it was stopped after {timeout:?} without an answer")
        }
        Some(status) if !status.success() => format!("its process ended with {status}"),
        Some(_) => {
            let stdout = read(stdout)?;
            let answer = stdout.lines().last().unwrap_or_default();
            match serde_json::from_str::<Vec<Verdict>>(answer) {
                Ok(verdicts) if verdicts.len() == claims => return Ok(verdicts),
                _ => "it did not give a verdict for each of its claims".to_owned(),
            }
        }
    };
    let report = format!("{}\n({ending})", read(stderr)?.trim_end());
    Ok(vec![Err(report.trim_start().to_owned()); claims])
}

fn read(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// The reports for a shell script that stands in for a check with two claims.
    fn reports(script: &str, timeout: Duration) -> Vec<String> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let verdicts = ask(command, 2, timeout).unwrap();
        assert_eq!(verdicts.len(), 2);
        verdicts.into_iter().map(Result::unwrap_err).collect()
    }

    const AMPLE: Duration = Duration::from_secs(300);

    #[test]
    fn verdicts_follow_any_other_output() {
        let script = r#"echo noise; echo '[{"Err":"first"},{"Err":"second"}]'"#;
        assert_eq!(reports(script, AMPLE), ["first", "second"]);
    }

    #[test]
    fn a_signal_fails_every_claim_and_keeps_stderr() {
        for report in reports("echo deadlock >&2; kill -KILL $$", AMPLE) {
            assert!(report.starts_with("deadlock\n") && report.contains("SIGKILL"));
        }
    }

    #[test]
    fn a_hang_fails_every_claim() {
        for report in reports("exec sleep 300", Duration::from_millis(10)) {
            assert!(report.contains("stopped after 10ms"));
        }
    }

    #[test]
    fn a_missing_verdict_is_a_failure() {
        for script in ["true", "echo '[]'"] {
            assert!(reports(script, AMPLE)[0].contains("did not give a verdict"));
        }
    }
}
