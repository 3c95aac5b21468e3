//! Prints the SHA-256 of every file under a directory, as `sha256sum` would. Each directory is a
//! task that submits a task for each entry, through a queue far smaller than the tree.
//!
//! ```text
//! cargo run --release --example hash_tree -- src | sha256sum --check
//! ```

use std::error::Error;
use std::fs::{self, File, FileType};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use indicatif::ProgressBar;
use sha2::{Digest, Sha256};
use wakeproof::{Client, Pool, Sender};

/// Hashes every regular file under a directory. Symbolic links in it are not followed.
#[derive(Parser)]
struct Options {
    /// A directory, or one file.
    root: PathBuf,
}

/// A file's digest, or why a file or a directory could not be read.
type Finding = (PathBuf, io::Result<String>);

#[derive(Clone)]
struct Walk {
    pool: Client,
    progress: ProgressBar,
    findings: Sender<Finding>,
}

impl Walk {
    fn submit(&self, path: PathBuf, kind: FileType) {
        self.progress.inc_length(1);
        let walk = self.clone();
        // When the queue is full a worker runs its subtask itself, so the walk cannot deadlock. Only
        // at 64 such runs deep is the task handed back, and then the stack can bear it all the same.
        if let Err(refused) = self.pool.execute(move || walk.visit(path, kind)) {
            refused.into_inner()();
        }
    }

    fn visit(self, path: PathBuf, kind: FileType) {
        let finding = if kind.is_dir() {
            self.submit_entries(&path).err().map(Err)
        } else {
            kind.is_file().then(|| hash(&path))
        };
        if let Some(finding) = finding {
            (self.findings.send((path, finding))).expect("the receiver outlives the pool");
        }
        self.progress.inc(1);
    }

    fn submit_entries(&self, directory: &Path) -> io::Result<()> {
        // Listed first, so that subtasks that run in place do not pile up open directories.
        let listing = fs::read_dir(directory)?.map(|entry| {
            let entry = entry?;
            Ok((entry.path(), entry.file_type()?))
        });
        for (path, kind) in listing.collect::<io::Result<Vec<_>>>()? {
            self.submit(path, kind);
        }
        Ok(())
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
    let (findings, collected) = wakeproof::unbounded();
    let pool = Pool::builder().capacity(16).build()?;
    let walk = Walk {
        pool: pool.client(),
        progress: progress.clone(),
        findings,
    };
    walk.submit(root, metadata.file_type());
    // A graceful end includes the tasks that accepted tasks submit.
    pool.join()?;
    let mut findings: Vec<_> = collected.try_iter().collect();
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
