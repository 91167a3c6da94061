//! Tells the linker two things that make a start and a message cheaper, and an idle server smaller.

use std::collections::BTreeSet;
use std::env::var;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The functions that a start and a message run, in order. `scripts/list-busy-code` writes it.
const BUSY_CODE: &str = "scripts/busy-code.txt";
/// The linker orders this many as it likes. Naming each one's place would take it minutes.
const UNORDERED_NAMES: usize = 100;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={BUSY_CODE}");
    if var("TARGET") != var("HOST") || !var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        return;
    }
    // Unpacked, the relocations are 3 MB that every start reads.
    if glibc_version().is_some_and(|version| version >= (2, 36)) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    if var("PROFILE").is_ok_and(|profile| profile == "release")
        && let Some(argument) = busy_code_first()
    {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let output = String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    let mut numbers = output.split_whitespace().nth(1)?.split('.').map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}

/// The kernel maps code 64 KiB at a time, so functions that run together cost least when they stand together. Returns
/// the linker's argument for that, unless this linker takes no scripts.
fn busy_code_first() -> Option<String> {
    let folder = PathBuf::from(var("OUT_DIR").ok()?);
    let names = std::fs::read_to_string(BUSY_CODE).ok()?;
    let names: Vec<_> = names.lines().collect();
    let exact: String = names.chunks(UNORDERED_NAMES).map(sections_of).collect();
    // Another compiler gives other hashes. Without its hash a name fits all of a generic function's copies, so these go
    // second.
    let stems: BTreeSet<_> = names.iter().filter_map(|name| Some(&name[..name.rfind("17h")? + 3])).collect();
    let similar = sections_of(&Vec::from_iter(stems));
    let script = folder.join("busy.ld");
    std::fs::write(&script, format!("SECTIONS {{ .text.busy : {{ {exact} {similar} }} }} INSERT BEFORE .text;"))
        .ok()?;
    let argument = format!("-T{}", script.display());
    links_with(&argument, &folder)?.then_some(argument)
}

fn sections_of(names: &[&str]) -> String {
    format!("*({})", names.iter().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n")).collect::<String>())
}

/// Tries the argument on an empty program, with the linker and the flags of this build.
fn links_with(argument: &str, folder: &Path) -> Option<bool> {
    std::fs::write(folder.join("empty.rs"), "fn main() {}").ok()?;
    let mut rustc = Command::new(var("RUSTC").ok()?);
    rustc.arg(folder.join("empty.rs")).arg("--out-dir").arg(folder).arg(format!("-Clink-arg={argument}"));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    Some(rustc.output().ok()?.status.success())
}
