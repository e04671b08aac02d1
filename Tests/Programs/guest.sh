#!/bin/sh
# Runs as root in the guest, in a folder whose files go back to the test.
as_user="/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
set -x

shark record -o idle.shk --all --interval 10ms -- sleep 2

# The kernel turns perf events on for cgroups only once some controller has been enabled, as systemd does at boot.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/service
sh -c 'echo $$ >/sys/fs/cgroup/service/cgroup.procs; exec shares 6000' &
service=$!
sleep 1
shark record -o all.shk --all --interval 10ms --duration 2s
shark top --interval 10ms --duration 3s >top.txt
shark record -o during.shk --all --interval 5ms -- inlined

# `inlined` runs outside the cgroup, and `forks` joins it late.
shark record -o cgroup.shk --cgroup service --interval 10ms -- \
  sh -c 'inlined; inlined; sh -c "echo \$\$ >/sys/fs/cgroup/service/cgroup.procs; /bin/forks 3 100000"'
shark record -o cgroup-of.shk --cgroup-of $service --interval 10ms -- sh -c 'inlined; inlined; inlined'

shark record -o per-thread.shk --interval 300ms -- /bin/forks 100 70000
shark record -o per-cpu.shk --per-cpu --interval 300ms -- /bin/forks 100 70000
kill $service

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small
echo 80M >/sys/fs/cgroup/small/memory.max
echo "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT group_concat(hex(zeroblob(9999))) FROM n" >hungry.sql
sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs; exec shark query cgroup.shk -f hungry.sql' 2>hungry.txt
echo $? >>hungry.txt

sysctl kernel.perf_event_paranoid=3
$as_user shark record --sampler perf -- true 2>paranoid-3.txt
echo $? >>paranoid-3.txt
# The cloud kernel has Yama, which at 1 allows a launch and not an attach, and at 2 neither.
sysctl kernel.yama.ptrace_scope=1
$as_user shark record -o ptrace.shk --interval 10ms -- sh -c 'shares 20; true' 2>fallback.txt
$as_user sh -c 'sleep 100 & shark record --sampler ptrace --pid $!; kill $!' 2>yama-1.txt
sysctl kernel.yama.ptrace_scope=2
$as_user shark record -- true 2>yama-2.txt
sysctl kernel.yama.ptrace_scope=0
$as_user shark doctor --format json >doctor.json
/bin/setpriv --bounding-set=-sys_admin shark record --sampler perf -- true 2>only-perfmon.txt
/bin/setpriv --bounding-set=-perfmon shark record -o only-admin.shk -- true
sysctl kernel.perf_event_paranoid=2
$as_user shark record --all 2>user-all.txt
$as_user shark record -o user.shk --interval 5ms -- inlined
sysctl kernel.perf_event_max_sample_rate=100
shark record -- true 2>rate.txt
