#!/bin/sh
# Runs as root in the guest, in a folder whose files go back to the test.
as_user="/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
set -x

# With copies this small, the ring holds the whole start of the program, however far the recorder falls behind.
shark record -o calls.shk --config system-trace --stack-bytes 2048 -- calls

# On a slow host the recorder leaves the CPUs little rest, so the command waits until the kernel has counted a second.
cat >rest.sh <<'SCRIPT'
read -r _ _ _ _ first _ </proc/stat
calls 100
until read -r _ _ _ _ idle _ </proc/stat && [ $((idle - first)) -ge 100 ]; do sleep 2; done
echo $((idle - first)) >idle-within.txt
SCRIPT
read -r _ _ _ _ before _ </proc/stat
shark record -o all.shk --config system-trace --all -- sh rest.sh
read -r _ _ _ _ after _ </proc/stat
echo $((after - before)) >idle-around.txt

shark record -o counted.shk --all --counters page-faults,rss --interval 50ms -- pages

mkfifo pipe
for flags in --per-cpu=false "" --per-cpu; do
  (sleep 2 && echo && sleep 2 && true) >pipe &
  shark record -o "waker$flags.shk" --config system-trace $flags -- head -n 1 pipe
  wait
done

shark record -o names.shk --config system-trace --stack-bytes 2048 -- sh -c 'echo four >named.txt'
shark record -o probed.shk --probe in_thread --probe fibonacci --probe throws -- probed

echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/limited
echo 20000 100000 >/sys/fs/cgroup/limited/cpu.max
shark record -o quota.shk --config system-trace -- sh -c "echo \$\$ >/sys/fs/cgroup/limited/cgroup.procs; exec waits compete"

sysctl kernel.perf_event_paranoid=2 kernel.yama.ptrace_scope=1
$as_user waits deadlock &
until [ -e ready ]; do sleep 0.1; done
sleep 0.5
$as_user shark record -o yama.shk --config all-thread-states --pid $! --duration 1s 2>yama.txt
$as_user shark record -o launched.shk --config all-thread-states --interval 5ms -- waits loop
kill $!
