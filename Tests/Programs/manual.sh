#!/bin/bash
# Source it with a page's name, for the programs and files that the page's examples take for granted.
gcc -O2 -g "$P/manual.c" -o job
mkdir build runs main branch
for name in old new server api build/job; do cp job $name; done
cp "$P/../../docs/walkthrough.cpp" .
echo 'import json; print(len(json.dumps(list(range(300000)), indent=1)))' >script.py
printf '#!/bin/sh\nexec "$@"\n' >.bin/sudo
printf '#!/bin/sh\nexec java -jar app.jar\n' >.bin/mvn
printf '#!/bin/sh\nexec ./job\n' >.bin/make
chmod +x .bin/*

case $1 in
  heap) config=malloc-trace ;;
  tracing) config=system-trace ;;
  *) config=time-profile ;;
esac
if [ "$1" = names ]; then strip job; fi
shark record --config $config -o a.shk -- ./job
for name in old new before after prod web1 web2 {runs,main,branch}/{1,2}; do cp a.shk "$name.shk"; done

case $1 in
  query)
    shark record --config system-trace -o trace.shk -- ./job
    shark record --config malloc-trace -o heap.shk -- ./job
    echo 'SELECT count(*) FROM syscalls' >calls.sql ;;
  ci | suites | instructions)
    rm old new
    mkdir old new
    for name in app {old,new}/app; do gcc -O2 -g "$P/counted.c" -pthread -o "$name"; done ;;&
  suites) sed -En '/^.{3}json5$/,/^```$/p' "$P/../../docs/suites.md" | sed '1d; $d; s/compare:/main:/' >bench.json5 ;;
  heap) gcc -O2 -g "$P/mappings.c" -o job ;;
  swift)
    echo 'func work() async -> Int { (0..<30_000_000).reduce(0) { sum, next in (sum &* 31) ^ next } }
      print(await Task { await work() }.value)' >server.swift
    swiftc -O -g server.swift -o server ;;
  README | formats | perf) perf record -q -N -g ./job ;;
  fleets)
    # shellcheck source=/dev/null
    . "$P/ssh_host.sh" ;;
esac
case $1 in
  README | java)
    echo 'package com.example; class Main { public static void main(String[] words) throws Exception {
      if (words.length > 0) Thread.sleep(100000); } }' >Main.java
    javac -d classes Main.java
    jar --create --file app.jar --main-class com.example.Main -C classes . ;;
esac
if [ "$1" = java ]; then java -jar app.jar forever & else ./api forever & fi
export TARGET=$!
