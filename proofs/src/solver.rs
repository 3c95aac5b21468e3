//! The SMT solvers, as child processes, and their installation.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

const Z3_PACKAGE: &str = "z3-solver==5.5.0.0";
const CVC5_PACKAGE: &str = "cvc5==1.5.0";

/// cvc5's package is a library with no program, so this is the program.
const CVC5_MAIN: &str = include_str!("cvc5_main.py");

/// A program that reads SMT-LIB on its standard input.
pub struct Solver {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Solver {
    /// The program that the variable `Z3` names, or else the pinned Z3, installed on first use.
    pub fn z3() -> Result<Solver, String> {
        match env::var_os("Z3") {
            Some(program) => Ok(Solver::z3_at(program)),
            None => match install(Z3_PACKAGE) {
                Ok(root) => Ok(Solver::z3_at(root.join(format!("bin/z3{EXE_SUFFIX}")))),
                Err(error) => Err(format!("{error}\nOr set Z3 to the path of a z3 program.")),
            },
        }
    }

    /// The Z3 that is at `program`.
    pub fn z3_at(program: impl Into<PathBuf>) -> Solver {
        Solver {
            program: program.into(),
            arguments: vec!["-in".into()],
        }
    }

    /// The pinned cvc5, installed on first use.
    pub fn cvc5() -> Result<Solver, String> {
        Ok(Solver {
            program: "python3".into(),
            arguments: vec!["-c".into(), CVC5_MAIN.into(), install(CVC5_PACKAGE)?.into()],
        })
    }

    /// Everything that the solver prints for `script`.
    pub fn run(&self, script: &str) -> Result<String, String> {
        let program = self.program.display();
        let output = (|| {
            let mut input = tempfile::tempfile()?;
            input.write_all(script.as_bytes())?;
            input.rewind()?;
            let mut command = Command::new(&self.program);
            command.args(&self.arguments).stdin(input).output()
        })();
        let output = output.map_err(|error| format!("cannot run the solver {program}: {error}"))?;
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            return Ok(printed);
        }
        let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
        Err(format!("{program} ended with {status}:\n{printed}{errors}"))
    }
}

/// The directory under `target/` that holds `package`, from PyPI.
fn install(package: &str) -> Result<PathBuf, String> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent();
    let solvers = workspace
        .expect("proofs is a member")
        .join("target/solvers");
    let root = solvers.join(package.replace("==", "-"));
    if root.exists() {
        return Ok(root);
    }
    let failed = |reason: String| {
        format!("cannot install {package}, which takes python3, pip and PyPI: {reason}")
    };
    // Straight to the stream, which a test harness does not capture.
    let notice = format!("Installing {package} from PyPI into {}\n", root.display());
    let pip = (|| {
        std::io::stderr().write_all(notice.as_bytes())?;
        fs::create_dir_all(&solvers)?;
        let staging = tempfile::tempdir_in(&solvers)?;
        let output = Command::new("python3")
            .args(["-m", "pip", "install", "--no-deps", "--only-binary=:all:"])
            .args([package, "--target"])
            .arg(staging.path())
            .output()?;
        std::io::Result::Ok((staging, output))
    })();
    let (staging, output) = pip.map_err(|error| failed(error.to_string()))?;
    if !output.status.success() {
        return Err(failed(String::from_utf8_lossy(&output.stderr).into_owned()));
    }
    // A rename, so that nobody sees half an installation. Another process may get there first.
    match fs::rename(&staging, &root) {
        Err(error) if !root.exists() => Err(failed(error.to_string())),
        _ => Ok(root),
    }
}
