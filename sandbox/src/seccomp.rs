//! The seccomp filters, which refuse what Landlock does not cover: sockets, other processes, and files' metadata.

use crate::rights::Rights;
use anyhow::Result;
use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};
use std::collections::BTreeMap;

/// System calls by number. A call is caught when one of its rules matches, or always if it has no rules.
type CaughtCalls = BTreeMap<i64, Vec<SeccompRule>>;

/// io_uring does its work without passing these filters. The others reach into other processes, namespaces, key rings
/// or the kernel itself.
const ALWAYS_REFUSED: &[i64] = &[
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
];

/// The libc crate does not name it on every architecture.
const SYS_FCHMODAT2: i64 = 452;

/// Calls that change a file's mode, owner or attributes.
const METADATA_CHANGES: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
];

/// The filters for a program that has these rights.
pub fn filters(rights: &Rights) -> Result<Vec<BpfProgram>> {
    let mut refused = unconditionally(ALWAYS_REFUSED);
    if rights.network {
        let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].into_iter();
        let families = families.chain(rights.unix_sockets.then_some(libc::AF_UNIX));
        let is_another_family =
            SeccompRule::new(families.map(|family| argument(0, Ne, family)).collect::<Result<_, _>>()?)?;
        refused.insert(libc::SYS_socket, vec![is_another_family]);
    } else {
        refused.extend(unconditionally(&[libc::SYS_socket]));
    }

    // One end of a pair of datagram sockets can send to any Unix socket. A pair of streams stays connected to itself.
    const TYPE_WITHOUT_FLAGS: u64 = 0xf;
    let has_type = |kind| SeccompRule::new(vec![argument(1, MaskedEq(TYPE_WITHOUT_FLAGS), kind)?]);
    refused.insert(libc::SYS_socketpair, vec![has_type(libc::SOCK_DGRAM)?, has_type(libc::SOCK_RAW)?]);

    // A program may set its own resource limits (process id 0), but not those of a process outside the sandbox.
    let names_a_process = SeccompRule::new(vec![argument(0, Ne, 0)?])?;
    refused.insert(libc::SYS_prlimit64, vec![names_a_process]);

    // Landlock does not guard metadata. A program that may write nothing has no need to change it.
    if rights.write.is_empty() {
        refused.extend(unconditionally(METADATA_CHANGES));
    }

    // `setsid` reports success and does nothing, so that every descendant can be found by its session and killed.
    let ignored = unconditionally(&[libc::SYS_setsid]);
    Ok(vec![compile(refused, libc::EPERM)?, compile(ignored, 0)?])
}

/// Further filters that let a process start threads but no other process, which would get resource limits of its own.
pub fn single_process_filters() -> Result<Vec<BpfProgram>> {
    let mut refused = unconditionally(&[
        libc::SYS_execve,
        libc::SYS_execveat,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_fork,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_vfork,
    ]);
    let is_not_a_thread = SeccompRule::new(vec![argument(0, MaskedEq(libc::CLONE_THREAD as u64), 0)?])?;
    refused.insert(libc::SYS_clone, vec![is_not_a_thread]);
    // A filter cannot read the flags of `clone3`. When that call seems to be missing, the C library uses `clone`.
    let missing = unconditionally(&[libc::SYS_clone3]);
    Ok(vec![compile(refused, libc::EPERM)?, compile(missing, libc::ENOSYS)?])
}

fn unconditionally(calls: &[i64]) -> CaughtCalls {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

/// Compares the call's argument at `index` with `value`.
fn argument(index: u8, comparison: SeccompCmpOp, value: i32) -> Result<SeccompCondition, seccompiler::BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value as u64)
}

/// A filter under which the caught calls return `errno` without running. All other calls run.
pub fn compile(mut calls: CaughtCalls, errno: i32) -> Result<BpfProgram> {
    if cfg!(target_arch = "x86_64") {
        // The x32 ABI offers the calls a second time, under numbers that have this bit set.
        const X32: i64 = 0x4000_0000;
        for (call, rules) in calls.clone() {
            calls.insert(call | X32, rules);
        }
    }
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, SeccompAction::Errno(errno as u32), architecture)?;
    Ok(filter.try_into()?)
}
