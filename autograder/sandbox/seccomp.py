"""seccomp: which system calls a worker may make. Any call that is not listed fails with EPERM."""

import ctypes
import errno
import os
import signal
import struct
import sys
import tempfile

from autograder.sandbox import libc

# Left out on purpose: sockets, signals to any process, exec, ptrace, changes of owner, mode, limits or
# session, links, shared memory and io_uring.
_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 fsync fdatasync
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir umask ftruncate
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    mmap munmap mremap mprotect madvise brk mincore msync membarrier get_mempolicy
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity sched_getparam sched_getscheduler
    sched_get_priority_max sched_get_priority_min getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time
    times poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    recvfrom sendto getsockname
    getpid getppid gettid getuid geteuid getgid getegid getgroups getpgrp getrlimit getrusage
    uname sysinfo getrandom arch_prctl wait4 waitid exit exit_group
""".split()
_CLONE_THREAD, _CLONE_NAMESPACES = 0x10000, 0x7E020000
_IOCTLS = (0x5401, 0x5413, 0x5421, 0x5450, 0x5451)  # TCGETS, TIOCGWINSZ, FIONBIO, FIONCLEX, FIOCLEX
_FCNTLS = (0, 1, 2, 3, 4, 5, 1030)  # duplicate a descriptor, get and set its flags, or ask for its lock
_F_SETLK = 6


def available() -> bool:
    """Tell whether the kernel has seccomp, and libseccomp is installed."""
    if sys.platform != "linux":
        return False
    try:
        libc.prctl(libc.PR_GET_SECCOMP)
        import pyseccomp  # noqa: F401 (fails where libseccomp is not installed)
    except (OSError, RuntimeError):
        return False
    return True


def compile_filter(may_fork: bool) -> bytes:
    """Return the filter as a BPF program. Building it is slow, so one serves many workers."""
    import pyseccomp as sc

    rules = sc.SyscallFilter(sc.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: object) -> None:
        if sc.resolve_syscall(sc.Arch.NATIVE, name) >= 0:
            rules.add_rule(sc.ALLOW, name, *conditions)

    for name in _ALLOWED:
        allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file be truncated by opening it for reading.
        allow(name, sc.Arg(flags, sc.MASKED_EQ, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            allow(name, sc.Arg(flags, sc.MASKED_EQ, os.O_ACCMODE, mode))
    required = 0 if may_fork else _CLONE_THREAD
    allow("clone", sc.Arg(0, sc.MASKED_EQ, _CLONE_NAMESPACES | required, required))
    # A filter can't read clone3's flags. On ENOSYS the C library uses clone.
    rules.add_rule(sc.ERRNO(errno.ENOSYS), "clone3")
    allow("prlimit64", sc.Arg(0, sc.EQ, 0), sc.Arg(2, sc.EQ, 0))
    # asyncio needs a connected pair of Unix streams, which can reach nothing else.
    allow("socketpair", sc.Arg(0, sc.EQ, 1), sc.Arg(1, sc.MASKED_EQ, 0xF, 1))
    for request in _IOCTLS:
        allow("ioctl", sc.Arg(1, sc.EQ, request))
    for command in _FCNTLS:
        allow("fcntl", sc.Arg(1, sc.EQ, command))
    # SQLite reads no file that it can't lock. The call succeeds and takes no lock, so it holds up nobody.
    rules.add_rule(sc.ERRNO(0), "fcntl", sc.Arg(1, sc.EQ, _F_SETLK))
    for option in (libc.PR_SET_NAME, libc.PR_GET_NAME):
        allow("prctl", sc.Arg(0, sc.EQ, option))
    allow("prctl", sc.Arg(0, sc.EQ, libc.PR_SET_PDEATHSIG), sc.Arg(1, sc.EQ, signal.SIGKILL))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def load(bpf: bytes) -> None:
    """Hold this process, and all that it starts, to a filter from `compile_filter`."""
    instructions = ctypes.create_string_buffer(bpf)
    program = ctypes.create_string_buffer(struct.pack("HP", len(bpf) // 8, ctypes.addressof(instructions)))
    libc.prctl(libc.PR_SET_SECCOMP, 2, ctypes.addressof(program))
