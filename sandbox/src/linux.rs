//! The sandbox on Linux: Landlock for files and signals, seccomp for what Landlock misses, and no capabilities.

use crate::carve::{Access, Grant};
use crate::rights::{Rights, Support};
use crate::seccomp;
use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus,
    Scope,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::BpfProgram;
use std::io;
use tokio::process::Command;

/// The newest version of Landlock whose rights are handled here. An older kernel enforces those that it knows.
const KNOWN_ABI: ABI = ABI::V6;

#[allow(unsafe_code, reason = "the landlock crate does not tell the kernel's version")]
pub fn support() -> Support {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with a null pointer, a size of 0 and this flag, the call only returns a number.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION) };
    if version < 1 {
        return Support::None;
    }
    let mut gaps = Vec::new();
    if version < 3 {
        gaps.push("truncating a file that may not be written (Linux 6.2)");
    }
    if version < 6 {
        gaps.push("signalling other processes (Linux 6.12)");
    }
    Support::Present { gaps }
}

/// Makes `command` enter the sandbox just before its program is executed.
#[allow(unsafe_code, reason = "the restrictions must be applied between fork and exec")]
pub fn restrict(command: &mut Command, grants: &[Grant], rights: &Rights) -> Result<()> {
    ensure!(support() != Support::None, "this kernel has no Landlock");
    let mut ruleset = Some(ruleset(grants)?);
    let filters = seccomp::filters(rights)?;
    let enter = move || {
        drop_privileges()?;
        apply_ruleset(ruleset.take().ok_or_else(refused)?)?;
        apply_filters(&filters)
    };
    // SAFETY: `enter` only makes system calls on what was prepared before the fork; it neither allocates nor locks.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

/// Leaves the calling process, which must have only one thread, with no files, no sockets and no way to start another
/// process. On a kernel without Landlock it applies what it can and succeeds.
pub fn restrict_this_process() -> Result<()> {
    if support() == Support::None {
        let _ = drop_privileges();
        let _ = filter_this_process();
        return Ok(());
    }
    drop_privileges().context("cannot drop privileges")?;
    apply_ruleset(ruleset(&[])?).context("cannot apply Landlock")?;
    filter_this_process().context("cannot apply seccomp")
}

fn filter_this_process() -> Result<()> {
    apply_filters(&seccomp::filters(&Rights::default())?)?;
    apply_filters(&seccomp::single_process_filters()?)?;
    Ok(())
}

/// The Landlock rules that allow `grants` and no other access to files.
fn ruleset(grants: &[Grant]) -> Result<RulesetCreated> {
    let mut ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(KNOWN_ABI))?.scope(Scope::from_all(KNOWN_ABI))?.create()?;
    for (path, access) in grants {
        // A path that has vanished since it was listed is skipped. One that has become a link is not followed.
        let Ok(handle) = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
        else {
            continue;
        };
        let mut allowed = match access {
            Access::List => AccessFs::ReadDir.into(),
            Access::Read => AccessFs::from_read(KNOWN_ABI),
            Access::Write => AccessFs::from_write(KNOWN_ABI) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        };
        // Landlock rejects a rule that gives a file the rights of a folder.
        let is_folder = FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode).is_dir();
        if !is_folder {
            allowed &= AccessFs::from_file(KNOWN_ABI);
        }
        if !allowed.is_empty() {
            ruleset = ruleset.add_rule(PathBeneath::new(handle, allowed))?;
        }
    }
    Ok(ruleset)
}

/// Gives up every capability for good: with "no new privileges" set, not even root regains them at an exec.
fn drop_privileges() -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(())
}

fn apply_ruleset(ruleset: RulesetCreated) -> io::Result<()> {
    let status = ruleset.restrict_self().map_err(|_| refused())?;
    if status.ruleset == RulesetStatus::NotEnforced {
        return Err(refused());
    }
    Ok(())
}

fn apply_filters(filters: &[BpfProgram]) -> io::Result<()> {
    for filter in filters {
        seccompiler::apply_filter(filter).map_err(|_| refused())?;
    }
    Ok(())
}

/// An error without a message, because nothing may allocate between fork and exec.
fn refused() -> io::Error {
    io::Error::from_raw_os_error(libc::EPERM)
}
