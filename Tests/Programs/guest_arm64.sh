#!/bin/sh
# Runs as root in the arm64 guest, in a folder whose files go back to the test.
as_user="/usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
set -x
sysctl kernel.perf_event_paranoid=2

shark doctor >doctor.txt
shark record -o shares.shk -- shares 60
$as_user shark record -o shapes.shk -- frame_shapes 3
shark record -o gcc.shk --interval 5ms -- gcc -O2 -c /opt/frame_shapes.c -o /dev/null
echo 'import json
def spin():
    for _ in range(20): json.dumps(list(range(3000)), indent=1)
spin()' >job.py
shark record -o python.shk --interval 5ms -- python3 job.py
$as_user shark record -o python-user.shk --interval 5ms -- python3 job.py
shark record -o states.shk --config all-thread-states -- manual
$as_user shark record -o states-user.shk --config all-thread-states -- manual
shark record -o calls.shk --config system-trace --stack-bytes 2048 -- calls
shark record -o pages.shk --config system-trace --stack-bytes 2048 -- pages
shark record -o probed.shk --probe handle --probe fibonacci --probe 'hands_*' --probe throws --probe jumps \
  --probe in_thread --probe begin..commit..abort -- probed
allocates_on_cue cue &
shark record -o attached.shk --config malloc-trace --pid $! 2>&1 | while read -r _; do sleep 1 && touch cue; done
gcc -O2 -static /opt/allocates_on_cue.c -o /tmp/static
shark record -o static.shk --config malloc-trace -- /tmp/static
$as_user shark record -o launched.shk --config malloc-trace -- allocates_on_cue
$as_user shark record -o ptrace.shk --sampler ptrace -- shares 300
