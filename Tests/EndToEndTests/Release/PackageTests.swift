import Testing

struct PackageTests {
  let work: Workspace

  init() throws {
    work = try Workspace()
    try work.build("shares")
  }

  @Test func anInstalledSharkFindsItsAgentsAndGoesAwayAgain() throws {
    let java = try work.buildJava("Garbage")
    try work.run(
      """
      rm -r .bin; export DESTDIR=$PWD/root PREFIX=/opt/x; \(projectRoot)/Scripts/install
      export PATH=$PWD/root/opt/x/bin:/usr/bin:/bin
      shark record --config malloc-trace -o a.shk -- ./shares; shark report a.shk >report
      shark record --config java-alloc-trace -o a.shk -- \(java); shark report a.shk | grep -q Garbage.drop
      ldd root/opt/x/bin/shark root/opt/x/lib/shark/* | grep -i 'swift\\|not found' && exit 1
      echo '#include <shark.h>' | gcc -Wall -Werror -I root/opt/x/include -fsyntax-only -x c -
      \(projectRoot)/Scripts/install --remove; test -z "$(find root -type f)"
      """)
  }

  @Test func theManPageAndCompletionsKnowTheFlags() throws {
    let page = try work.run("shark help --man | groff -man -Tutf8 -ww -P-cbou")
    #expect(
      page.errors.isEmpty && page.output.contains("--focus-callers SYM") && page.output.contains("--host USER@HOST"))
    let offers = try work.run(
      """
      source <(shark completions bash)
      try() { COMP_WORDS=(shark "$@") COMP_CWORD=$#; _shark shark "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"; }
      try rec; try record --config mal; try report --charge-s; try export --format p; try control st; try report -o ''
      try top --format t
      shark completions fish >shark.fish
      for line in 'rec' 'report --view sys'; do HOME=$PWD fish -c "source shark.fish; complete -C 'shark $line'" | cut -f1; done
      shark completions zsh >_shark; zsh -f $P/complete.zsh 'shark record --config mal'
      """
    ).output.split(separator: "\n", omittingEmptySubsequences: false)
    #expect(
      offers.starts(with: [
        "record", "malloc-trace", "--charge-system --charge-swift-runtime --charge-std", "pprof perfetto", "start stop",
        "",
        "text", "record",
        "syscalls", "shark record --config malloc-trace",
      ]))
  }

  @Test func thePackageDependsOnWhatItLoads() throws {
    let listing = try work.run(
      "cd \(projectRoot); deb=$(Scripts/package deb); dpkg-deb --field $deb Depends; dpkg-deb --contents $deb"
    ).output
    for part in ["libdw1", "copyright.capstone", "libunwind8", "libmicrohttpd12", "/usr/bin/shark", "man1/shark.1.gz"] {
      #expect(listing.contains(part))
    }
    #expect(!listing.contains("libcapstone"), "its name differs between Debian 12 and 13")
  }

  @Test(.enabled(if: isRoot, "only root can change its root")) func theBundleWorksInAnEmptyRoot() throws {
    let outcome = try work.run(
      """
      mkdir -p root/{proc,sys,dev,tmp,'some where'}
      tar -xzf \(projectRoot)/$(\(projectRoot)/Scripts/package bundle) -C root/some* --strip-components 1
      gcc -O2 -g -static $P/shares.c -o root/static
      inside() {
        unshare --mount sh -c 'for name in proc sys dev; do mount --rbind /$name root/$name; done
          exec chroot root "/some where/bin/shark" "$@"' sh "$@"
      }
      inside record -o a.shk -- /static; inside report a.shk --format folded
      inside bench --runs 1 --warmup 0 /static -o b.shk
      gcc -O2 -g $P/manual.c -o root/dynamic; cp --parents /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/libc.so.6 root
      inside record --config malloc-trace -o a.shk -- /dynamic; inside report a.shk --format folded --weight count
      """)
    let stacks = Stacks(folded: outcome.output)
    #expect(stacks.count("main", "sixty") > 100 && stacks.count("main", "parse") == 50)
  }
}
