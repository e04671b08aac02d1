#!/bin/sh
# Runs as root in the guest, whose kernel is older than the short slice and than samples that are filled in early.
set -x
cat >job.py <<'JOB'
import posix, sys, time
def spin():
    for _ in range(1_500_000): pass
def call():
    time.sleep(3)  # An emulated recorder is slow to find the interpreter.
    for _ in range(20): posix.getppid(), time.sleep(0.01)
globals()[sys.argv[1]]()
JOB
shark record -o root.shk --interval 5ms -- python3 -I -S job.py spin
shark record -o all.shk --interval 5ms --all -- python3 -I -S job.py spin
shark record -o trace.shk --config system-trace -- python3 -I -S job.py call
sysctl kernel.perf_event_paranoid=2
/bin/setpriv --reuid=65534 --regid=65534 --clear-groups shark record -o user.shk --interval 5ms -- python3 -I -S job.py spin
