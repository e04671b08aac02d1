#!/bin/sh
# Makes the other files of this folder: ../../../Scripts/run-in-arm64-guest record.sh program.c edges.c; rm guest.log
gcc -O2 -Wall -Wextra -Werror -nostdlib -static -mbranch-protection=standard -Wl,--build-id,-z,max-page-size=4096 \
  /opt/program.c -o program
record() { perf record -q -N -e cpu-clock:u -c 1000000 -o - "$@" ./program | gzip -9; }
record --call-graph dwarf,8192 >dwarf.data.gz
record --call-graph fp >fp.data.gz
for setting in no-omit omit; do
  clang -O2 -Wall -Wextra -Werror -nostdlib -shared -fPIC -s -f$setting-frame-pointer -Wl,-z,max-page-size=4096 \
    /opt/edges.c -o edges-$setting
done
