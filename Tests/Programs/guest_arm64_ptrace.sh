#!/bin/sh
# Runs as root in an arm64 guest that keeps time by instructions, so that a look is as short as on real hardware.
record() { /usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups shark record --sampler ptrace "$@"; }
set -x
record -o waits.shk -- undisturbed waits 2000 >waits.txt
record -o transfers.shk -- undisturbed transfers 10 >transfers.txt
record -o signals.shk -- undisturbed signals 20000 >signals.txt
record -o wakes.shk -- undisturbed wakes 20000 >wakes.txt
record -o states.shk --config all-thread-states -- waits timed >wall.json
