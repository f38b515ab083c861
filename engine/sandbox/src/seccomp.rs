//! The system calls that a command may not make: those that reach into other processes, change
//! the mounts, or open parts of the kernel that ordinary programs don't need.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

const REFUSED: &[i64] = &[
    libc::SYS_add_key,
    libc::SYS_bpf,
    // Its flags are out of a filter's sight. The C library falls back on `clone`.
    libc::SYS_clone3,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_mount,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_perf_event_open,
    libc::SYS_pidfd_getfd,
    libc::SYS_pivot_root,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_ptrace,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_syslog,
    libc::SYS_umount2,
    libc::SYS_unshare,
    libc::SYS_userfaultfd,
];

/// Marks the x32 form of a system call on x86-64, which would otherwise pass by another number.
const X32: i64 = 0x4000_0000;

/// The compiled filter, in the form that bubblewrap loads.
pub fn filter(network: bool) -> Result<Vec<u8>, BackendError> {
    let when = |argument, comparison, value: i32| {
        let length = SeccompCmpArgLen::Dword;
        SeccompRule::new(vec![SeccompCondition::new(argument, length, comparison, value as u64)?])
    };
    let mut rules: BTreeMap<_, _> = REFUSED.iter().map(|call| (*call, Vec::new())).collect();
    let new_user = libc::CLONE_NEWUSER;
    rules
        .insert(libc::SYS_clone, vec![when(0, SeccompCmpOp::MaskedEq(new_user as u64), new_user)?]);
    let mut families = vec![when(0, SeccompCmpOp::Eq, libc::AF_VSOCK)?];
    if network {
        // Sharing the network also shares the host's abstract Unix sockets, such as X11's.
        families.push(when(0, SeccompCmpOp::Eq, libc::AF_UNIX)?);
        let datagrams = when(1, SeccompCmpOp::MaskedEq(0xf), libc::SOCK_DGRAM)?;
        rules.insert(libc::SYS_socketpair, vec![datagrams]);
    }
    rules.insert(libc::SYS_socket, families);
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }

    let missing = SeccompAction::Errno(libc::ENOSYS as u32);
    let architecture = std::env::consts::ARCH.try_into()?;
    let program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, missing, architecture)?.try_into()?;
    let bytes = |step: seccompiler::sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    Ok(program.into_iter().flat_map(bytes).collect())
}
