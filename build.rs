//! Packs the binary's relocations where the C library can read them, which saves each process a megabyte.

use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // include_dir cannot tell cargo which files it read.
    ["assets", "themes", "workflows"]
        .iter()
        .for_each(|folder| println!("cargo::rerun-if-changed={folder}"));
    let answer = Command::new("getconf")
        .arg("GNU_LIBC_VERSION")
        .output()
        .map(|output| output.stdout);
    let answer = String::from_utf8(answer.unwrap_or_default()).unwrap_or_default();
    let minor = answer
        .trim()
        .strip_prefix("glibc 2.")
        .and_then(|minor| minor.parse::<u32>().ok());
    if minor >= Some(36) && std::env::var("HOST") == std::env::var("TARGET") {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
