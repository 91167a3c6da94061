//! Packs the binary's relocations where the C library can read them. Unpacked, they are 3 MB that every start reads.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native_glibc =
        var("TARGET") == var("HOST") && var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu"));
    if is_native_glibc && glibc_version().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let output = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = output.split_whitespace().nth(1)?.split('.').map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}
