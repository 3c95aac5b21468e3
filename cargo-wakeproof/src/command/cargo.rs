//! Has cargo build the tests, and say how it would run them.
//!
//! Cargo calls this program back in two roles. As its `RUSTC_WRAPPER`, it adds the flags that
//! instrument the code, so the user's own flags stay wherever they were set. As the target's runner,
//! it runs no test, but prints the directory and the environment that cargo has set up for it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::options::{Group, Options};
use super::settings::Table;

const TARGET: &str = env!("TARGET");
const RUNNER_VARIABLE: &str = "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER";
const AS_RUNNER: &str = "--describe-launch";
/// Tells the wrapper where the runtime is, and which wrapper the user had set.
const RUNTIME_VARIABLE: &str = "WAKEPROOF_RUNTIME";
const INNER_WRAPPER_VARIABLE: &str = "WAKEPROOF_RUSTC_WRAPPER";

pub const RUNTIME_NAME: &str = "libwakeproof_runtime.so";
const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libwakeproof_runtime.so"));

/// In a function that is not marked for the thread sanitizer, its pass changes only the atomics.
const INSTRUMENT: [&str; 6] = [
    "-Cpasses=tsan",
    "-Cllvm-args=-tsan-instrument-func-entry-exit=0",
    "-Cllvm-args=-tsan-instrument-memintrinsics=0",
    // For the lines in a report.
    "-Cforce-frame-pointers=yes",
    "-Cstrip=none",
    "-Csplit-debuginfo=off",
];

/// How `cargo test` would start an executable.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub directory: PathBuf,
    pub environment: Vec<(OsString, OsString)>,
}

/// One built target with tests.
pub struct Executable {
    pub launch: Launch,
    pub package: String,
    /// Such as `lib` or `test`, and the target's name.
    pub kind: String,
    pub target: String,
    /// The package's settings, and the workspace's.
    pub tables: [Table; 2],
    pub workspace_root: PathBuf,
    pub runtime_directory: PathBuf,
}

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    target_directory: PathBuf,
    workspace_root: PathBuf,
    metadata: Value,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    metadata: Value,
}

#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Target,
    executable: PathBuf,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

/// Does what cargo has called this program for, if it has.
pub fn serve_cargo() -> Option<Result<ExitCode>> {
    let mut arguments = env::args_os().skip(1);
    let first = arguments.next()?;
    if first == AS_RUNNER {
        return Some(describe_launch(arguments.next()?.into()));
    }
    let runtime = PathBuf::from(env::var_os(RUNTIME_VARIABLE)?);
    Some(Err(wrap_rustc(&runtime).into()))
}

fn describe_launch(program: PathBuf) -> Result<ExitCode> {
    let mut environment = BTreeMap::from_iter(env::vars_os());
    let mut take = |name: &str| environment.remove(&OsString::from(name));
    _ = [RUNTIME_VARIABLE, RUNNER_VARIABLE, "RUSTC_WRAPPER"].map(&mut take);
    let wrapper = take(INNER_WRAPPER_VARIABLE);
    environment.extend(wrapper.map(|wrapper| ("RUSTC_WRAPPER".into(), wrapper)));
    let launch = Launch {
        program,
        directory: env::current_dir()?,
        environment: Vec::from_iter(environment),
    };
    println!("{}", serde_json::to_string(&launch)?);
    Ok(ExitCode::SUCCESS)
}

/// Returns only if rustc cannot be started.
fn wrap_rustc(runtime_directory: &Path) -> std::io::Error {
    let inner = env::var_os(INNER_WRAPPER_VARIABLE);
    let words = Vec::from_iter(inner.into_iter().chain(env::args_os().skip(1)));
    let mut rustc = Command::new(&words[0]);
    rustc.args(&words[1..]);
    // Build scripts and macros are built with no `--target`.
    if words.iter().any(|word| word == TARGET) {
        rustc.args(INSTRUMENT);
        if !words.iter().any(|word| word == "debuginfo=2") {
            rustc.arg("-Cdebuginfo=1");
        }
        let runtime = runtime_directory.join(RUNTIME_NAME);
        let search_path = ["-Xlinker", "-rpath", "-Xlinker"].map(Path::new);
        for word in [&*runtime]
            .into_iter()
            .chain(search_path)
            .chain([runtime_directory])
        {
            rustc.arg(OsString::from_iter([
                "-Clink-arg=".as_ref(),
                word.as_os_str(),
            ]));
        }
    }
    rustc.exec()
}

/// The inner error is cargo's exit code. It has said what is wrong.
pub fn build(options: &Options) -> Result<Result<Vec<Executable>, ExitCode>> {
    ensure!(
        !options.doc,
        "documentation tests cannot be checked, as cargo keeps no executable of them"
    );
    if let Some(target) = &options.target {
        ensure!(
            target == TARGET,
            "tests for {target} cannot be checked, only those for {TARGET}"
        );
    }

    let mut metadata = cargo(&["metadata", "--no-deps", "--format-version=1"]);
    let workspace = match output_of(metadata.args(options.cargo_flags(Group::Workspace)))? {
        Ok(output) => serde_json::from_str::<Workspace>(&output)?,
        Err(code) => return Ok(Err(code)),
    };
    let shared_table =
        Table::read(&workspace.metadata).context("in [workspace.metadata.wakeproof]")?;
    let target_directory = options
        .target_dir
        .as_ref()
        .unwrap_or(&workspace.target_directory);
    let directory = std::path::absolute(target_directory)?.join("wakeproof");
    let runtime_directory = directory.join("runtime");
    install_runtime(&runtime_directory)
        .with_context(|| format!("cannot write to {}", runtime_directory.display()))?;

    let mut test = cargo(&[
        "test",
        "--message-format=json-render-diagnostics",
        "--target",
        TARGET,
    ]);
    test.arg("--target-dir").arg(&directory);
    test.args(options.for_cargo.iter().map(|flag| &flag.text));
    if options.cargo_flags(Group::Targets).next().is_none() {
        // As the default, but for documentation tests.
        test.arg("--tests");
    }
    let inner = env::var_os("RUSTC_WRAPPER").filter(|wrapper| !wrapper.is_empty());
    test.envs(inner.map(|wrapper| (INNER_WRAPPER_VARIABLE, wrapper)));
    test.env("RUSTC_WRAPPER", env::current_exe()?);
    test.env(RUNTIME_VARIABLE, &runtime_directory);
    // Cargo splits this at spaces, which the program's real path may have.
    test.env(
        RUNNER_VARIABLE,
        format!("/proc/{}/exe {AS_RUNNER}", process::id()),
    );
    let messages = match output_of(&mut test)? {
        Ok(messages) => messages,
        Err(code) => return Ok(Err(code)),
    };

    let artifacts: Vec<Artifact> = parse_lines(&messages);
    let describe = |launch: Launch| {
        let artifact = artifacts.iter().find(|it| it.executable == launch.program);
        let artifact = artifact.context("cargo ran an executable that it did not build")?;
        let name = launch
            .environment
            .iter()
            .find(|(name, _)| name == "CARGO_PKG_NAME");
        let name = name
            .map(|(_, name)| name.to_string_lossy().into_owned())
            .unwrap_or_default();
        let package = workspace
            .packages
            .iter()
            .find(|it| it.id == artifact.package_id);
        let table = Table::read(package.map_or(&Value::Null, |it| &it.metadata))
            .with_context(|| format!("in [package.metadata.wakeproof] of {name}"))?;
        Ok(Executable {
            launch,
            package: name,
            kind: artifact.target.kind.join(","),
            target: artifact.target.name.clone(),
            tables: [table, shared_table.clone()],
            workspace_root: workspace.workspace_root.clone(),
            runtime_directory: runtime_directory.clone(),
        })
    };
    let executables: Result<_> = parse_lines(&messages).into_iter().map(describe).collect();
    executables.map(Ok)
}

fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(arguments).stderr(Stdio::inherit());
    cargo
}

fn output_of(cargo: &mut Command) -> Result<Result<String, ExitCode>> {
    let output = cargo.output().context("cannot run cargo")?;
    Ok(match output.status.code() {
        Some(0) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        code => Err(ExitCode::from(code.unwrap_or(101) as u8)),
    })
}

/// The lines that are a `T`.
fn parse_lines<T: for<'a> Deserialize<'a>>(text: &str) -> Vec<T> {
    Vec::from_iter(text.lines().filter_map(|it| serde_json::from_str(it).ok()))
}

/// By renaming, since another check may have the old file loaded.
fn install_runtime(directory: &Path) -> Result<()> {
    let path = directory.join(RUNTIME_NAME);
    if fs::read(&path).is_ok_and(|installed| installed == RUNTIME) {
        return Ok(());
    }
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(RUNTIME)?;
    file.persist(path)?;
    Ok(())
}
