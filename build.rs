//! Packs the binary's relocations where the C library can read them, which saves each process a
//! megabyte. A binary for other machines is not packed, since glibc before 2.36 would refuse it.

use std::env;
use std::process::Command;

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
