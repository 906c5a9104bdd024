//! Takes from a worker all but the means to compute on the descriptors that it is sent.

use std::collections::BTreeMap;
use std::io;

use rustix::process::{DumpableBehavior, Resource, Rlimit};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// None of these takes a path, makes a socket or reaches another process.
const ALLOWED: &[libc::c_long] = &[
    // Descriptors that the worker already has.
    libc::SYS_close,
    libc::SYS_fstat,
    libc::SYS_lseek,
    libc::SYS_ppoll,
    libc::SYS_pread64,
    libc::SYS_preadv,
    libc::SYS_read,
    libc::SYS_recvmsg,
    libc::SYS_sendto,
    libc::SYS_write,
    // Memory.
    libc::SYS_brk,
    libc::SYS_madvise,
    libc::SYS_mremap,
    libc::SYS_munmap,
    // Its own threads.
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_futex,
    libc::SYS_getpid,
    libc::SYS_gettid,
    libc::SYS_restart_syscall,
    libc::SYS_rseq,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sched_getaffinity,
    libc::SYS_sched_yield,
    libc::SYS_set_robust_list,
    libc::SYS_sigaltstack,
    // The clock, and seeds for hash tables.
    libc::SYS_clock_gettime,
    libc::SYS_clock_nanosleep,
    libc::SYS_getrandom,
];

/// Must run while the process has one thread and owns no descriptor beyond the standard three.
pub fn enter() -> io::Result<()> {
    // If the machine runs out of memory, the kernel should take a query and not the daemon.
    std::fs::write("/proc/self/oom_score_adj", "1000").ok();
    shed_inheritance()?;
    // A core dump would copy content out of the store. A limit of 0 alone does not stop a piped one.
    rustix::process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    restrict_calls()
}

#[expect(unsafe_code, reason = "these calls have no safe wrapper")]
fn shed_inheritance() -> io::Result<()> {
    // SAFETY: no other thread can be reading the environment, nothing in this process owns a descriptor
    // from 3 up, and the default action of a signal runs no code.
    let failed = unsafe {
        libc::clearenv() != 0
            || libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0) != 0
            // Rust's handler would turn a stack overflow into an abort, which is how running out of memory looks.
            || libc::signal(libc::SIGSEGV, libc::SIG_DFL) == libc::SIG_ERR
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Applies to this thread and to all that it starts.
fn restrict_calls() -> io::Result<()> {
    seccompiler::apply_filter(&filter().map_err(io::Error::other)?).map_err(io::Error::other)
}

fn filter() -> Result<BpfProgram, BackendError> {
    let masked = |argument, mask: libc::c_int, value: libc::c_int| {
        let (mask, value) = (mask.cast_unsigned().into(), value.cast_unsigned().into());
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(mask), value)
    };
    let not_executable = masked(2, libc::PROT_EXEC, 0)?;
    let conditional = [
        // The memory cap does not count shared mappings.
        (libc::SYS_mmap, vec![not_executable.clone(), masked(3, libc::MAP_SHARED, 0)?]),
        (libc::SYS_mprotect, vec![not_executable]),
        (libc::SYS_clone, vec![masked(0, libc::CLONE_THREAD, libc::CLONE_THREAD)?]),
        (libc::SYS_fcntl, vec![masked(1, !0, libc::F_DUPFD_CLOEXEC)?]),
        // `abort` signals its own process.
        (libc::SYS_tgkill, vec![masked(0, !0, std::process::id().cast_signed())?]),
    ];
    let mut rules: BTreeMap<_, _> = ALLOWED.iter().map(|&call| (call, Vec::new())).collect();
    for (call, conditions) in conditional {
        rules.insert(call, vec![SeccompRule::new(conditions)?]);
    }
    // On ENOSYS glibc falls back from `clone3`, whose flags a filter cannot see, to `clone`.
    let otherwise = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    SeccompFilter::new(rules, otherwise, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?.try_into()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;
    use std::os::unix::net::UnixDatagram;

    use super::*;

    /// The filter stays with the thread that applied it.
    fn confined<T: Send>(work: impl FnOnce() -> T + Send) -> T {
        let confine_and_work = || {
            restrict_calls().unwrap();
            work()
        };
        std::thread::scope(|scope| scope.spawn(confine_and_work).join().unwrap())
    }

    #[test]
    fn files_sockets_signals_and_programs_are_out_of_reach() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let own_pid = rustix::process::getpid();
        let errors = confined(|| {
            [
                std::fs::File::open(file.path()).err(),
                std::fs::metadata(file.path()).err(),
                std::fs::remove_file(file.path()).err(),
                UnixDatagram::unbound().err(),
                rustix::process::test_kill_process(own_pid).err().map(io::Error::from),
                std::process::Command::new("true").status().err(),
            ]
        });
        assert_eq!(errors.map(|error| error?.raw_os_error()), [Some(libc::ENOSYS); 6]);
    }

    #[test]
    fn a_query_can_read_its_descriptor_from_several_threads() {
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(b"stored", 0).unwrap();
        let read = || {
            let mut bytes = vec![0; 64 << 20];
            let length = file.try_clone().unwrap().read_at(&mut bytes, 0).unwrap();
            bytes[..length].to_vec()
        };
        assert_eq!(confined(|| std::thread::scope(|scope| scope.spawn(read).join().unwrap())), b"stored");
        assert!(confined(std::thread::available_parallelism).is_ok());
    }
}
