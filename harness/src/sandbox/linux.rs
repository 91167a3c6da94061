//! Landlock for files and signals, seccomp for sockets and the ways round Landlock, and no capabilities.

use super::carve::{Access, Grant};
use super::{Rights, Support};
use anyhow::{Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{Mode, OFlags};
use rustix::thread::{CapabilitySet, CapabilitySets};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;
use std::io;
use tokio::process::Command;

const KNOWN_ABI: ABI = ABI::V6;

#[allow(unsafe_code, reason = "the landlock crate does not tell the kernel's version")]
pub fn support() -> Support {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with a null pointer, a size of 0 and this flag, the call only returns a number.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_VERSION) };
    let gaps =
        [(3, "truncating a file that may not be written (Linux 6.2)"), (6, "signalling other processes (Linux 6.12)")];
    match version {
        ..1 => Support::None,
        _ => Support::Present {
            gaps: gaps.into_iter().filter(|(since, _)| version < *since).map(|(_, gap)| gap).collect(),
        },
    }
}

#[allow(unsafe_code, reason = "the restrictions must be applied between fork and exec")]
pub fn restrict(command: &mut Command, grants: &[Grant], rights: &Rights) -> Result<()> {
    ensure!(support() != Support::None, "this kernel has no Landlock");
    let mut ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(KNOWN_ABI))?.scope(Scope::from_all(KNOWN_ABI))?.create()?;
    for (path, access) in grants {
        // What has vanished or turned into a link since it was listed is simply not granted.
        let Ok(handle) = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
        else {
            continue;
        };
        let mut allowed = match access {
            Access::List => AccessFs::ReadDir.into(),
            Access::Read => AccessFs::from_read(KNOWN_ABI),
            Access::Write => AccessFs::from_write(KNOWN_ABI) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        };
        if !rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode).is_dir() {
            allowed &= AccessFs::from_file(KNOWN_ABI);
        }
        if !allowed.is_empty() {
            ruleset = ruleset.add_rule(PathBeneath::new(handle, allowed))?;
        }
    }
    let filters = filters(rights)?;
    let mut ruleset = Some(ruleset);
    let enter = move || {
        let refused = || io::Error::from_raw_os_error(libc::EPERM);
        rustix::thread::set_no_new_privs(true)?;
        // With no new privileges, an exec cannot win back what is not permitted now, even for root.
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        let status = ruleset.take().ok_or_else(refused)?.restrict_self().map_err(|_| refused())?;
        if status.ruleset == RulesetStatus::NotEnforced {
            return Err(refused());
        }
        filters.iter().try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| refused()))
    };
    // SAFETY: `enter` only makes system calls on what was prepared before the fork; it neither allocates nor locks.
    unsafe { command.pre_exec(enter) };
    Ok(())
}

fn filters(rights: &Rights) -> Result<[BpfProgram; 2]> {
    let argument = |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> = [
        libc::SYS_io_uring_setup,
        libc::SYS_ptrace,
        libc::SYS_process_vm_readv,
        libc::SYS_process_vm_writev,
        libc::SYS_unshare,
        libc::SYS_setns,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_bpf,
        libc::SYS_perf_event_open,
        libc::SYS_socket,
    ]
    .into_iter()
    .map(|call| (call, Vec::new()))
    .collect();
    if rights.network {
        let other =
            [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| argument(0, SeccompCmpOp::Ne, family));
        refused.insert(libc::SYS_socket, vec![SeccompRule::new(other.into_iter().collect::<Result<_, _>>()?)?]);
    }
    // One end of a datagram pair could be pointed at any Unix socket.
    let of_kind = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
    refused.insert(libc::SYS_socketpair, vec![of_kind(libc::SOCK_DGRAM)?, of_kind(libc::SOCK_RAW)?]);
    // Limits could be set on a process outside.
    refused.insert(libc::SYS_prlimit64, vec![SeccompRule::new(vec![argument(0, SeccompCmpOp::Ne, 0)?])?]);
    if rights.write.is_empty() {
        // Landlock does not guard modes, owners or attributes; a command that may write nothing has no use for them.
        const FCHMODAT2: i64 = 452;
        let calls = [libc::SYS_fchmod, libc::SYS_fchmodat, FCHMODAT2, libc::SYS_fchown, libc::SYS_fchownat];
        let attributes = [libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr];
        refused.extend(calls.into_iter().chain(attributes).map(|call| (call, Vec::new())));
        #[cfg(target_arch = "x86_64")]
        refused.extend([libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown].map(|call| (call, Vec::new())));
    }
    // `setsid` seems to succeed and does nothing, so that every descendant can be found by its session and killed.
    let ignored = BTreeMap::from([(libc::SYS_setsid, Vec::new())]);
    Ok([compile(refused, libc::EPERM)?, compile(ignored, 0)?])
}

fn compile(mut rules: BTreeMap<i64, Vec<SeccompRule>>, errno: i32) -> Result<BpfProgram> {
    if cfg!(target_arch = "x86_64") {
        const X32: i64 = 0x4000_0000;
        rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(filter.try_into()?)
}
