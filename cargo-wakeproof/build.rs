//! Compiles `runtime/` to a shared library, which the command carries inside itself.
//!
//! A shared library has its own copy of std and its own allocator. So it suits whichever toolchain
//! builds the tests, and never calls code that has been instrumented.

use std::env;
use std::process::Command;

/// The one platform whose calling convention and system calls the runtime knows.
const SUPPORTED: &str = "x86_64-unknown-linux-gnu";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(supported, preload)");
    println!("cargo::rerun-if-changed=runtime");
    if variable("TARGET") != SUPPORTED {
        return;
    }
    println!("cargo::rustc-cfg=supported");
    println!("cargo::rustc-env=TARGET={SUPPORTED}");
    let explore = format!("{}/lib.rs", wakeproof_explore::SOURCE_DIR);
    compile(&explore, "--crate-name wakeproof_explore --crate-type rlib");
    compile(
        "runtime/lib.rs",
        "--crate-name wakeproof_runtime --crate-type cdylib --extern wakeproof_explore \
         --cfg supported --cfg preload -Cstrip=debuginfo -Clink-arg=-Wl,-soname,libwakeproof_runtime.so",
    );
}

fn compile(source: &str, flags: &str) {
    let out = variable("OUT_DIR");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args([source, "--target", SUPPORTED, "--out-dir", &out, "-L", &out]);
    rustc.args(["--edition=2024", "-Copt-level=2", "-Cpanic=abort"]);
    rustc.args(flags.split_whitespace());
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "{source} does not compile");
}

fn variable(name: &str) -> String {
    env::var(name).expect("cargo sets it")
}
