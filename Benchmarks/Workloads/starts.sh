#!/bin/sh
# Runs as root in the guest: what starting a thread costs, bare and under each recorder that the guest has.
as_user="/bin/setpriv --reuid=65534 --regid=65534 --clear-groups"
count=60
# Debian's kernel refuses ordinary users by default.
sysctl kernel.perf_event_paranoid=2
# As most distributions set it for a login.
/bin/prlimit --pid $$ --memlock=8388608 --nofile=65536

starts $count >bare.txt
for recorder in shark baseline; do
  command -v $recorder || continue
  $recorder record -o /tmp/root.shk --interval 100ms -- starts $count >$recorder-root.txt
  $as_user $recorder record -o /tmp/user.shk --interval 100ms -- starts $count >$recorder-user.txt
done
