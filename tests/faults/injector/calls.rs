//! Holds a process's system calls until the test has answered them, through seccomp's user
//! notification. Unlike a tracer it costs nothing for the other calls, and sees all threads in one
//! order.

#![allow(unsafe_code, reason = "no safe wrapper of seccomp's notifications is at hand")]

use std::fs::File;
use std::io::Write;
use std::net::TcpStream;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use libc::*;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deed {
    /// Takes space on a disk.
    Add,
    /// Changes a disk without taking space.
    Alter,
    Sync,
    Look,
    Receive,
    /// Any of the first four, by its flags.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Under the folder of temporary files, where every project is.
    Disk,
    Network,
    Output,
    /// A pipe or local socket, such as that to a command.
    Pipe,
    Elsewhere,
}

/// Which argument says where: a descriptor in the first, or a path in this one.
const FD: Option<usize> = None;

const CALLS: &[(c_long, Deed, Option<usize>)] = &[
    (SYS_write, Deed::Add, FD),
    (SYS_writev, Deed::Add, FD),
    (SYS_pwrite64, Deed::Add, FD),
    (SYS_sendto, Deed::Add, FD),
    (SYS_sendmsg, Deed::Add, FD),
    (SYS_mkdirat, Deed::Add, Some(1)),
    (SYS_linkat, Deed::Add, Some(3)),
    (SYS_renameat2, Deed::Add, Some(3)),
    (SYS_unlinkat, Deed::Alter, Some(1)),
    (SYS_ftruncate, Deed::Alter, FD),
    (SYS_fchmod, Deed::Alter, FD),
    (SYS_fsync, Deed::Sync, FD),
    (SYS_fdatasync, Deed::Sync, FD),
    (SYS_syncfs, Deed::Sync, FD),
    (SYS_read, Deed::Look, FD),
    (SYS_pread64, Deed::Look, FD),
    (SYS_getdents64, Deed::Look, FD),
    (SYS_flock, Deed::Look, FD),
    (SYS_statx, Deed::Look, Some(1)),
    (SYS_recvfrom, Deed::Receive, FD),
    (SYS_openat, Deed::Open, Some(1)),
    (SYS_openat2, Deed::Open, Some(1)),
    #[cfg(target_arch = "x86_64")]
    (SYS_open, Deed::Open, Some(0)),
    #[cfg(target_arch = "x86_64")]
    (SYS_mkdir, Deed::Add, Some(0)),
    #[cfg(target_arch = "x86_64")]
    (SYS_rename, Deed::Add, Some(1)),
    #[cfg(target_arch = "x86_64")]
    (SYS_renameat, Deed::Add, Some(3)),
    #[cfg(target_arch = "x86_64")]
    (SYS_unlink, Deed::Alter, Some(0)),
];

pub enum Answer {
    Proceed,
    Fail(c_int),
    Return(usize),
}

pub struct Listener(OwnedFd);

impl Listener {
    /// Holds these deeds of the calling thread, and of all that it starts from now on.
    pub fn install(deeds: &[Deed]) -> Self {
        let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
        let mut filter = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
        for (number, ..) in CALLS.iter().filter(|call| deeds.contains(&call.1)) {
            filter.push(step(BPF_JMP | BPF_JEQ | BPF_K, *number as u32, 1));
            filter.push(step(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF, 0));
        }
        filter.push(step(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0));
        let program = sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        let flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the program outlives the call, which returns a descriptor that nobody else owns.
        unsafe {
            prctl(PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize);
            let listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &raw const program);
            assert!(listener >= 0, "seccomp: {}", std::io::Error::last_os_error());
            Self(OwnedFd::from_raw_fd(listener as c_int))
        }
    }

    /// Answers each call, until nobody is left to make one.
    pub fn serve(self, mut answer: impl FnMut(&Call) -> Answer) {
        let fd = self.0.as_raw_fd();
        // SAFETY: it takes a number. This one asks to hand the processor straight over, for speed.
        unsafe { ioctl(fd, SECCOMP_IOCTL_NOTIF_SET_FLAGS, 1_u64) };
        loop {
            let mut waiting = [PollFd::new(&self.0, PollFlags::IN)];
            if poll(&mut waiting, None).is_ok() && waiting[0].revents().contains(PollFlags::HUP) {
                return;
            }
            // SAFETY: zeros are a valid notice, and it is of the type that the request names.
            let mut call = Call(unsafe { std::mem::zeroed() });
            if unsafe { ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &raw mut call.0) } != 0 {
                continue;
            }
            let (val, error, flags) = match answer(&call) {
                Answer::Proceed => (0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
                Answer::Fail(error) => (0, -error, 0),
                Answer::Return(value) => (value as i64, 0, 0),
            };
            let response = seccomp_notif_resp { id: call.0.id, val, error, flags };
            // SAFETY: the response is of the type that the request names. The caller may be dead.
            unsafe { ioctl(fd, SECCOMP_IOCTL_NOTIF_SEND, &raw const response) };
        }
    }
}

/// A call that is being held. What is asked about it is `None` if the caller has died meanwhile.
pub struct Call(seccomp_notif);

impl Call {
    fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0.pid).into()
    }

    fn memory(&self, argument: usize, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        let memory = File::open(self.proc("mem")).ok()?;
        let read = memory.read_at(&mut bytes, self.0.data.args[argument]).ok()?;
        bytes.truncate(read);
        Some(bytes)
    }

    pub fn is_by(&self, program: &Path) -> bool {
        self.proc("exe").read_link().is_ok_and(|found| found == program)
    }

    pub fn process(&self) -> Option<Pid> {
        let status = std::fs::read_to_string(self.proc("status")).ok()?;
        Pid::from_raw(status.split_once("Tgid:")?.1.split_whitespace().next()?.parse().ok()?)
    }

    /// The caller's own descriptor, with its position.
    pub fn descriptor(&self) -> Option<OwnedFd> {
        let process = pidfd_open(self.process()?, PidfdFlags::empty()).ok()?;
        pidfd_getfd(process, self.0.data.args[0] as c_int, PidfdGetfdFlags::empty()).ok()
    }

    /// With the path or descriptor that it names.
    pub fn describe(&self) -> Option<(Deed, Place, String)> {
        let (number, arguments) = (c_long::from(self.0.data.nr), self.0.data.args);
        let &(_, mut deed, path) = CALLS.iter().find(|call| call.0 == number)?;
        let mut name = match path {
            Some(argument) => {
                let bytes = self.memory(argument, 512)?;
                String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next()?).into_owned()
            }
            None => String::new(),
        };
        if deed == Deed::Open {
            let flags = match number == SYS_openat2 {
                true => u64::from_ne_bytes(self.memory(2, 8)?.try_into().ok()?),
                false => arguments[path? + 1],
            } as c_int;
            deed = match (flags & O_CREAT, flags & O_ACCMODE) {
                (0, O_RDONLY) => Deed::Look,
                (0, _) => Deed::Alter,
                _ => Deed::Add,
            };
        }
        let is_relative = !name.is_empty() && !name.starts_with('/');
        if name.is_empty() {
            name = self.proc(&format!("fd/{}", arguments[0])).read_link().ok()?.to_str()?.into();
        }
        let is_tcp = || self.descriptor().is_some_and(|it| TcpStream::from(it).peer_addr().is_ok());
        let place = match () {
            _ if path.is_none() && arguments[0] == 1 => Place::Output,
            // Where errors are told must stay open.
            _ if path.is_none() && arguments[0] == 2 => Place::Elsewhere,
            _ if is_relative || Path::new(&name).starts_with(std::env::temp_dir()) => Place::Disk,
            _ if name.starts_with("socket:") && is_tcp() => Place::Network,
            _ if name.starts_with("socket:") || name.starts_with("pipe:") => Place::Pipe,
            _ => Place::Elsewhere,
        };
        Some((deed, place, name))
    }

    /// If it is a write that makes a file longer, does this part of it for the caller. Returns how
    /// many bytes that was.
    pub fn tear(&self, part: f64) -> Option<usize> {
        let (number, arguments) = (c_long::from(self.0.data.nr), self.0.data.args);
        let offset = match () {
            _ if number == SYS_pwrite64 => Some(arguments[3]),
            _ if number == SYS_write => None,
            _ => return None,
        };
        let (mut file, length) = (File::from(self.descriptor()?), arguments[2] as usize);
        let size = file.metadata().ok()?.len();
        let least = offset.map_or(0, |offset| size.saturating_sub(offset) as usize) + 1;
        let bytes = self.memory(1, least + (length.checked_sub(least)? as f64 * part) as usize)?;
        match offset {
            Some(offset) => file.write_at(&bytes, offset).ok(),
            None => file.write(&bytes).ok(),
        }
    }
}
