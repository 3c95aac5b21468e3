# Sourced from the root of the repository. Sets $cargo, $RUSTC and $CARGO_TARGET_DIR for the
# `rust-version` that Cargo.toml declares. The toolchain is conda-forge's `rust`, with the standard
# library of each of $other_targets, installed once under target/. Needs micromamba.
other_targets=(x86_64-pc-windows-msvc aarch64-unknown-linux-gnu)
version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
toolchain=$PWD/target/toolchain/rust-${version:?Cargo.toml declares no rust-version}
cargo=$toolchain/bin/cargo
if [[ ! -x $cargo ]]; then
    packages=(rust "${other_targets[@]/#/rust-std-}")
    micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge \
        "${packages[@]/%/=$version}"
fi

export RUSTC=$toolchain/bin/rustc CARGO_TARGET_DIR=target/toolchain/build
actual=$("$RUSTC" --version)
if [[ $actual != "rustc $version"* ]]; then
    echo "expected Rust $version in $toolchain, found $actual" >&2
    exit 1
fi
