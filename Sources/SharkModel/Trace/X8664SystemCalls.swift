extension SystemCallTable {
  static let amd64 = SystemCallTable(amd64Entries, compatible: .i386)

  /// The numbers are those of `asm/unistd_64.h`.
  private static let amd64Entries = """
    read:ixl write:ixl open:xff close:i stat:xx fstat:ix lstat:xx poll:xii lseek:ili mmap:xlffil mprotect:xlf
    munmap:xl brk:x rt_sigaction:ixxl rt_sigprocmask:ixxl rt_sigreturn ioctl:ifx pread64:ixll pwrite64:ixll readv:ixl
    writev:ixl access:xf pipe:x select:ixxxx sched_yield mremap:xllfx msync:xlf mincore:xlx madvise:xli shmget:ili
    shmat:ixi shmctl:ifx dup:i dup2:ii pause nanosleep:xx getitimer:ix alarm:i setitimer:ixx getpid sendfile:iixl
    socket:ifi connect:ixi accept:ixx sendto:ixlfxi recvfrom:ixlfxx sendmsg:ixf recvmsg:ixf shutdown:ii bind:ixi
    listen:ii getsockname:ixx getpeername:ixx socketpair:ifix setsockopt:iiixi getsockopt:iiixx clone:fxxxx fork vfork
    execve:xxx exit:i wait4:ixix kill:ii uname:x semget:iii semop:ixi semctl:iifx shmdt:x msgget:ii msgsnd:ixli
    msgrcv:ixlli msgctl:ifx fcntl:ifx flock:if fsync:i fdatasync:i truncate:xl ftruncate:il getdents:ixi getcwd:xl
    chdir:x fchdir:i rename:xx mkdir:xf rmdir:x creat:xf link:xx unlink:x symlink:xx readlink:xxi chmod:xf fchmod:if
    chown:xii fchown:iii lchown:xii umask:f gettimeofday:xx getrlimit:ix getrusage:ix sysinfo:x times:x ptrace:llxl
    getuid syslog:ixi getgid setuid:i setgid:i geteuid getegid setpgid:ii getppid getpgrp setsid setreuid:ii
    setregid:ii getgroups:ix setgroups:ix setresuid:iii getresuid:xxx setresgid:iii getresgid:xxx getpgid:i setfsuid:i
    setfsgid:i getsid:i capget:xx capset:xx rt_sigpending:xl rt_sigtimedwait:xxxl rt_sigqueueinfo:iix rt_sigsuspend:xl
    sigaltstack:xx utime:xx mknod:xfi uselib:xxxxxx personality:i ustat:ix statfs:xx fstatfs:ix sysfs:ixx
    getpriority:ii setpriority:iii sched_setparam:ix sched_getparam:ix sched_setscheduler:iix sched_getscheduler:i
    sched_get_priority_max:i sched_get_priority_min:i sched_rr_get_interval:ix mlock:xl munlock:xl mlockall:f
    munlockall vhangup modify_ldt:ixl pivot_root:xx _sysctl:xxxxxx prctl:ixxxx arch_prctl:ix adjtimex:x setrlimit:ix
    chroot:x sync acct:x settimeofday:xx mount:xxxfx umount2:xf swapon:xf swapoff:x reboot:iifx sethostname:xi
    setdomainname:xi iopl:i ioperm:lli create_module:xxxxxx init_module:xlx delete_module:xf get_kernel_syms:xxxxxx
    query_module:xxxxxx quotactl:fxix nfsservctl:xxxxxx getpmsg:xxxxxx putpmsg:xxxxxx afs_syscall:xxxxxx
    tuxcall:xxxxxx security:xxxxxx gettid readahead:ill setxattr:xxxlf lsetxattr:xxxlf fsetxattr:ixxlf getxattr:xxxl
    lgetxattr:xxxl fgetxattr:ixxl listxattr:xxl llistxattr:xxl flistxattr:ixl removexattr:xx lremovexattr:xx
    fremovexattr:ix tkill:ii time:x futex:xfixxx sched_setaffinity:iix sched_getaffinity:iix set_thread_area:xxxxxx
    io_setup:ix io_destroy:l io_getevents:lllxx io_submit:llx io_cancel:lxx get_thread_area:xxxxxx
    lookup_dcookie:xxxxxx epoll_create:i epoll_ctl_old:xxxxxx epoll_wait_old:xxxxxx remap_file_pages:xlflf
    getdents64:ixi set_tid_address:x restart_syscall semtimedop:ixix fadvise64:illi timer_create:ixx
    timer_settime:ifxx timer_gettime:ix timer_getoverrun:i timer_delete:i clock_settime:ix clock_gettime:ix
    clock_getres:ix clock_nanosleep:ifxx exit_group:i epoll_wait:ixii epoll_ctl:iiix tgkill:iii utimes:xx
    vserver:xxxxxx mbind:xlfxlf set_mempolicy:fxl get_mempolicy:xxlxf mq_open:xffx mq_unlink:x mq_timedsend:ixlix
    mq_timedreceive:ixlxx mq_notify:ix mq_getsetattr:ixx kexec_load:xlxf waitid:iixix add_key:xxxli request_key:xxxi
    keyctl:ixxxx ioprio_set:iii ioprio_get:ii inotify_init inotify_add_watch:ixf inotify_rm_watch:ii
    migrate_pages:ilxx openat:ixff mkdirat:ixf mknodat:ixfi fchownat:ixiif futimesat:ixx newfstatat:ixxf unlinkat:ixf
    renameat:ixix linkat:ixixf symlinkat:xix readlinkat:ixxi fchmodat:ixf faccessat:ixf pselect6:ixxxxx ppoll:xixxl
    unshare:f set_robust_list:xl get_robust_list:ixx splice:ixixlf tee:iilf sync_file_range:illf vmsplice:ixlf
    move_pages:ilxxxf utimensat:ixxf epoll_pwait:ixiixl signalfd:ixf timerfd_create:if eventfd:i fallocate:ifll
    timerfd_settime:ifxx timerfd_gettime:ix accept4:ixxf signalfd4:ixff eventfd2:if epoll_create1:f dup3:iif pipe2:xf
    inotify_init1:f preadv:ixlll pwritev:ixlll rt_tgsigqueueinfo:iiix perf_event_open:xiiif recvmmsg:ixifx
    fanotify_init:ff fanotify_mark:iffix prlimit64:iixx name_to_handle_at:ixxxf open_by_handle_at:ixf clock_adjtime:ix
    syncfs:i sendmmsg:ixif setns:if getcpu:xxx process_vm_readv:ixlxlf process_vm_writev:ixlxlf kcmp:iiill
    finit_module:ixf sched_setattr:ixf sched_getattr:ixif renameat2:ixixf seccomp:ifx getrandom:xlf memfd_create:xf
    kexec_file_load:iilxf bpf:fxixi execveat:ixxxf userfaultfd:f membarrier:ffi mlock2:xlf copy_file_range:ixixlf
    preadv2:ixlllf pwritev2:ixlllf pkey_mprotect:xlfi pkey_alloc:fl pkey_free:i statx:ixffx io_pgetevents:lllxxx
    rseq:xifi 424=pidfd_send_signal:iixf io_uring_setup:ix io_uring_enter:iiifxl io_uring_register:iixi open_tree:ixf
    move_mount:ixixf fsopen:xf fsconfig:ifxxi fsmount:iff fspick:ixf pidfd_open:if clone3:xl close_range:iif
    openat2:ixxl pidfd_getfd:iif faccessat2:ixff process_madvise:ixlif epoll_pwait2:ixixxl mount_setattr:ixfxl
    quotactl_fd:ifix landlock_create_ruleset:xlf landlock_add_rule:iixf landlock_restrict_self:if memfd_secret:f
    process_mrelease:if futex_waitv:xifxi set_mempolicy_home_node:xllf cachestat:ixxf fchmodat2:ixff
    map_shadow_stack:xlf futex_wake:xfif futex_wait:xlffxi futex_requeue:xfii statmount:xxlf listmount:xxlf
    lsm_get_self_attr:ixxf lsm_set_self_attr:ixif lsm_list_modules:xxf mseal:xlf setxattrat:ixfxxl getxattrat:ixfxxl
    listxattrat:ixfxl removexattrat:ixfx open_tree_attr:ixfxl file_getattr:ixxlf file_setattr:ixxlf
    """
}
