#!/bin/sh
# Runs as root in a guest with many CPUs, in a folder whose files go back to the test.
as_user="/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
set -x
sysctl kernel.perf_event_paranoid=2
/bin/prlimit --pid $$ --memlock=8388608 --nofile=4096

# The emulator can hold up the recorder's CPU for seconds. With small stack copies, the rings outlast that.
set -- shark record --interval 5ms --stack-bytes 2048
shares 6000 &
stranger=$!
"$@" -o root.shk -- sh -c '/bin/forks 3 100000; inlined'
kill $stranger
$as_user "$@" -o user.shk -- sh -c '/bin/forks 3 100000; inlined'
$as_user shark record -o default.shk -- true

# With events for each thread and CPU, these would take over 6,000 open files.
$as_user threads 400 &
target=$!
until [ -e all ]; do sleep 0.2; done
$as_user shark record -o refused.shk --pid $target 2>refused.txt
shark record -o attached.shk --interval 5ms --pid $target 2>log &
until grep -q recording log; do sleep 0.2; done
touch go
wait
