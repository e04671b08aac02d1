#!/bin/sh
# Runs as root in an arm64 guest that keeps time by instructions, so that a look is as short as on real hardware. It has one CPU,
# since several would take long turns. The job `waits` is left out: its threads seldom run, so they are hardly ever stopped there.
record() { /usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups shark record --sampler ptrace "$@"; }
set -x
record -o transfers.shk --interval 200us -- undisturbed transfers 10 >transfers.txt
record -o signals.shk --interval 200us -- undisturbed signals 20000 >signals.txt
record -o wakes.shk --interval 200us -- undisturbed wakes 20000 >wakes.txt
record -o states.shk --config all-thread-states -- waits timed >wall.json
