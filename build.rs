//! Tells the linker how to make each process smaller in memory.
//!
//! Packed relocations save a megabyte. A binary for other machines is not packed, since glibc
//! before 2.36 would refuse it. Keeping the code of the start together saves five, since the kernel
//! maps a binary 64 KB at a time.

use std::env;
use std::process::Command;

const START_ORDER: &str = ".ci/start-order.ld";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // include_dir cannot tell cargo which files it read.
    for folder in ["assets", "themes", "workflows"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rerun-if-env-changed=DEVDECK_FOR_OTHERS");
    let stays_here =
        env::var("HOST") == env::var("TARGET") && env::var_os("DEVDECK_FOR_OTHERS").is_none();
    if stays_here && glibc_minor_version().is_some_and(|minor| minor >= 36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    println!("cargo::rerun-if-changed={START_ORDER}");
    if wants_start_order() {
        let root = env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
        println!("cargo::rustc-link-arg-bins=-T{root}/{START_ORDER}");
    }
}

/// Only the `dist` profile spends the time on it. A linker of the user's choice, such as mold, may
/// not read the script.
fn wants_start_order() -> bool {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    env::var("OPT_LEVEL").is_ok_and(|level| level == "s")
        && env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux")
        && env::var_os("RUSTC_LINKER").is_none()
        && !flags.contains("link")
}

/// `None` where the C library is another.
fn glibc_minor_version() -> Option<u32> {
    let output = Command::new("getconf")
        .arg("GNU_LIBC_VERSION")
        .output()
        .ok()?;
    let version = String::from_utf8(output.stdout).ok()?;
    version.trim().strip_prefix("glibc 2.")?.parse().ok()
}
