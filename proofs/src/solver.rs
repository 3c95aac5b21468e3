//! The SMT solvers, as child processes, and their installation.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

/// pip takes the newest of these that has a wheel. On ARM Linux with a glibc before 2.38, such as
/// Debian 12, that is the oldest.
const Z3_PACKAGE: &str = "z3-solver>=4.15.4.0,<=5.5.0.0";
const CVC5_PACKAGE: &str = "cvc5==1.5.0";

/// cvc5's package is a library with no program, so this is the program.
const CVC5_MAIN: &str = include_str!("cvc5_main.py");
/// Prints how this Python's compiled modules are named, such as `.cpython-311-x86_64-linux-gnu.so`.
const PRINT_PYTHON_KIND: &str = "import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'))";

/// A program that reads SMT-LIB on its standard input.
pub struct Solver {
    program: PathBuf,
    arguments: Vec<OsString>,
}

impl Solver {
    /// The program that the variable `Z3` names, or else PyPI's Z3, installed on first use.
    pub fn z3() -> Result<Solver, String> {
        match env::var_os("Z3") {
            Some(program) => Ok(Solver::z3_at(program)),
            None => match install(Z3_PACKAGE, "") {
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
        // Its module loads only in the kind of Python that installed it, so each kind gets a copy.
        let python_kind = output_of(Command::new("python3").args(["-c", PRINT_PYTHON_KIND]))?;
        let root = install(CVC5_PACKAGE, python_kind.trim())?;
        Ok(Solver {
            program: "python3".into(),
            arguments: vec!["-c".into(), CVC5_MAIN.into(), root.into()],
        })
    }

    /// Everything that the solver prints for `script`.
    pub fn run(&self, script: &str) -> Result<String, String> {
        let input = (|| {
            let mut input = tempfile::tempfile()?;
            input.write_all(script.as_bytes())?;
            input.rewind().map(|()| input)
        })();
        let input = input.map_err(|error| format!("cannot write the solver's input: {error}"))?;
        output_of(
            Command::new(&self.program)
                .args(&self.arguments)
                .stdin(input),
        )
    }
}

/// What `command` prints, if it succeeds.
fn output_of(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().display().to_string();
    let output = (command.output()).map_err(|error| format!("cannot run {program}: {error}"))?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        return Ok(printed);
    }
    let (status, errors) = (output.status, String::from_utf8_lossy(&output.stderr));
    Err(format!("{program} ended with {status}:\n{printed}{errors}"))
}

/// The directory under `target/` that holds `package`, from PyPI. Its name ends in `suffix`.
fn install(package: &str, suffix: &str) -> Result<PathBuf, String> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent();
    let solvers = workspace
        .expect("proofs is a member")
        .join("target/solvers");
    let root = solvers.join(package.replace(['<', '>', ','], "").replace('=', "-") + suffix);
    if root.exists() {
        return Ok(root);
    }
    let failed = |reason: String| {
        format!("cannot install {package}, which takes python3, pip and PyPI: {reason}")
    };
    // Straight to the stream, which a test harness does not capture.
    let notice = format!("Installing {package} from PyPI into {}\n", root.display());
    let staging = (|| {
        std::io::stderr().write_all(notice.as_bytes())?;
        fs::create_dir_all(&solvers)?;
        tempfile::tempdir_in(&solvers)
    })();
    let staging = staging.map_err(|error| failed(error.to_string()))?;
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--no-deps", "--only-binary=:all:"])
        .args([package, "--target"])
        .arg(staging.path())
        // These choose or guard the Python environment that pip changes, and this changes none.
        // A variable also overrides pip's configuration files.
        .envs([
            ("PIP_USER", "0"),
            ("PIP_REQUIRE_VIRTUALENV", "0"),
            ("PIP_REQUIRE_VENV", "0"),
        ])
        .env_remove("PIP_PREFIX")
        .env_remove("PIP_ROOT");
    output_of(&mut pip).map_err(failed)?;
    // A rename, so that nobody sees half an installation. Another process may get there first.
    match fs::rename(&staging, &root) {
        Err(error) if !root.exists() => Err(failed(error.to_string())),
        _ => Ok(root),
    }
}
