//! Prints the SHA-256 of every file under a directory, as `sha256sum` would. Each directory is a
//! task that submits a task for each entry. They all borrow the progress bar and the findings,
//! through a scope.
//!
//! ```text
//! cargo run --release --example hash_tree -- src | sha256sum --check
//! ```

use std::error::Error;
use std::fs::{self, File, FileType};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use clap::Parser;
use indicatif::ProgressBar;
use sha2::{Digest, Sha256};
use wakeproof::{Pool, Scope};

/// Hashes every regular file under a directory. Symbolic links in it are not followed.
#[derive(Parser)]
struct Options {
    /// A directory, or one file.
    root: PathBuf,
}

/// A file's digest, or why a file or a directory could not be read.
type Finding = (PathBuf, io::Result<String>);

struct Walk<'a> {
    progress: &'a ProgressBar,
    findings: Mutex<Vec<Finding>>,
}

impl Walk<'_> {
    fn submit<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        path: PathBuf,
        kind: FileType,
    ) {
        self.progress.inc_length(1);
        // A subtask never waits for room, so the walk cannot deadlock.
        let submitted = scope.execute(move || self.visit(scope, path, kind));
        submitted.expect("the pool outlives the scope");
    }

    fn visit<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        path: PathBuf,
        kind: FileType,
    ) {
        let submit_entries = || {
            for entry in fs::read_dir(&path)? {
                let entry = entry?;
                self.submit(scope, entry.path(), entry.file_type()?);
            }
            Ok(())
        };
        let finding = if kind.is_dir() {
            submit_entries().err().map(Err)
        } else {
            kind.is_file().then(|| hash(&path))
        };
        if let Some(finding) = finding {
            self.findings.lock().unwrap().push((path, finding));
        }
        self.progress.inc(1);
    }
}

fn hash(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        let length = chunk.len();
        hasher.update(chunk);
        reader.consume(length);
    }
    Ok(hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

/// The findings for everything under `root`, in path order.
fn hash_tree(root: PathBuf, progress: &ProgressBar) -> Result<Vec<Finding>, Box<dyn Error>> {
    let metadata = fs::metadata(&root).map_err(|error| format!("{}: {error}", root.display()))?;
    let (pool, findings) = (Pool::builder().build()?, Mutex::default());
    let walk = Walk { progress, findings };
    // The scope also waits for the tasks that its tasks submit.
    pool.scope(|scope| walk.submit(scope, root, metadata.file_type()))?;
    let mut findings = walk.findings.into_inner()?;
    findings.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(findings)
}

/// A line of `sha256sum`, which marks with a backslash a name that needed escapes.
fn line(path: &Path, digest: &str) -> Vec<u8> {
    let raw = path.as_os_str().as_encoded_bytes();
    let escape = |byte: &u8| match byte {
        b'\\' | b'\n' | b'\r' => byte.escape_ascii().collect(),
        _ => vec![*byte],
    };
    let name: Vec<u8> = raw.iter().flat_map(escape).collect();
    let mark = if name == raw { "" } else { "\\" };
    [mark.as_bytes(), digest.as_bytes(), b"  ", &name, b"\n"].concat()
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (options, progress) = (Options::parse(), ProgressBar::new(0));
    let findings = hash_tree(options.root, &progress)?;
    progress.finish_and_clear();
    let mut status = ExitCode::SUCCESS;
    for (path, finding) in findings {
        match finding {
            Ok(digest) => io::stdout().write_all(&line(&path, &digest))?,
            Err(error) => {
                eprintln!("{}: {error}", path.display());
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

#[test]
fn it_agrees_with_sha256sum() {
    let root = tempfile::tempdir().unwrap();
    let (mut directory, mut files) = (root.path().to_owned(), Vec::new());
    for depth in 0..100 {
        for name in ["a", "b c", "new\nline", "back\\slash"] {
            let file = directory.join(name);
            fs::write(
                &file,
                name.repeat(if depth == 50 { 100_000 } else { depth }),
            )
            .unwrap();
            files.push(file);
        }
        directory.push("deeper");
        fs::create_dir(&directory).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(root.path(), directory.join("loop")).unwrap();
    files.sort();

    let progress = ProgressBar::hidden();
    progress.set_length(0);
    let findings = hash_tree(root.path().to_owned(), &progress)
        .unwrap()
        .into_iter();
    let ours: Vec<_> = findings
        .flat_map(|(path, digest)| line(&path, &digest.unwrap()))
        .collect();
    let theirs = std::process::Command::new("sha256sum")
        .args(&files)
        .output()
        .unwrap();
    assert_eq!(str::from_utf8(&ours), str::from_utf8(&theirs.stdout));
    assert!(progress.position() > 500 && progress.length() == Some(progress.position()));
    assert!(hash_tree(directory.join("missing"), &progress).is_err());
}
