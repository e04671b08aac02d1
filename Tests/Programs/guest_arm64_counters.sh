#!/bin/sh
# Runs as root in an arm64 guest of one CPU that counts instructions.
set -x
perf stat -x , -e instructions:u -o perf.txt known_instructions
shark record -o counted.shk --counters instructions:u --interval 20ms -- known_instructions
shark record -o cycles.shk --event cycles --period 10000000 -- known_instructions
shark record -o ipc.shk --config ipc -- known_instructions
shark record -o capped.shk --event instructions --period 200000 -- known_instructions
# The raw event 8 is instructions too, and these are more than there are registers.
shark record -o multiplexed.shk --counters instructions:u,r8:u,r08:u,r008:u,r0008:u --interval 20ms -- known_instructions 10
