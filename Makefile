SHARK := .build/release/shark
SWIFT_FILES := Package.swift Plugins Sources Tests Benchmarks/Replay Benchmarks/Workloads
SCRIPTS := .ci/run $(wildcard Scripts/* Tests/Programs/*.sh Tests/Machines/*/*.sh Benchmarks/Workloads/*.sh)
PAGE_SCRIPTS := $(wildcard Sources/SharkReport/Formats/*.js Page/*/*.js)
TEST_PROGRAMS := $(wildcard Tests/Programs/*.c Benchmarks/Workloads/*.c)

# The Java agent needs a JDK's headers, and is left out where there are none.
JDK ?= $(patsubst %/include/jvmti.h,%,$(firstword $(wildcard $(addsuffix /include/jvmti.h, \
	$(JAVA_HOME) $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac))) /usr/lib/jvm/*))))
AGENT_FILES := $(patsubst %,libshark-%.so,heap heap-new $(if $(JDK),java))
# Bound at once, so that the loader is never entered from inside the allocator.
AGENT_FLAGS := -O2 -g -flto -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden -fno-builtin \
	-fno-optimize-sibling-calls -Wl,-z,now,-z,nodelete

PLAYWRIGHT := .build/playwright/bin/playwright
PYTHON_PEERS := .build/peers/bin/py-spy
# A JDK with virtual threads, which Debian 12 lacks. Without micromamba, their test is skipped.
NEW_JDK := $(if $(shell command -v micromamba),.build/jdk/bin/java)

# SwiftPM does not watch Configs/, and embeds it only when it plans a build.
REPLAN := --disable-build-manifest-caching

.PHONY: build build-arm64 test-arm64 agents demo install uninstall deb bundle test unit-tests lint format bench replay fuzz soak survey pythons runtimes compatibility clean

# Debian's name for the architecture to build for, where it is not this machine's.
ARCH :=
IS_CROSS := $(filter-out $(subst x86_64,amd64,$(subst aarch64,arm64,$(shell uname -m))),$(ARCH))
ifneq ($(filter-out arm64,$(IS_CROSS))$(and $(IS_CROSS),$(filter-out build deb bundle,$(MAKECMDGOALS))),)
$(error The only other ARCH is arm64, for 'make', 'make deb' and 'make bundle')
endif

export ARM64_ROOTS ?= $(CURDIR)/.build/arm64-roots
build-arm64:
	Scripts/swift-for-arm64 build $(REPLAN) --scratch-path .build/arm64 -c release --static-swift-stdlib --product shark
	@Scripts/install-packages arm64
	@$(MAKE) --no-print-directory agents ARCH= PRODUCTS=.build/arm64/release CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOTS)/sysroot'

.DEFAULT_GOAL := build
ifdef IS_CROSS
build: build-arm64
else
build:
	@Scripts/install-packages build
	swift build $(REPLAN) -c release --static-swift-stdlib --product shark
	@$(MAKE) --no-print-directory agents
endif

# SwiftPM would link the Swift and C++ runtimes into them.
PRODUCTS := .build/release
agents: $(addprefix $(PRODUCTS)/,$(AGENT_FILES))
	$(if $(JDK),,@echo "Java support was not built: there is no JDK. Install one, such as default-jdk-headless, and run make again.")

$(PRODUCTS)/libshark-java.so: AGENT_FLAGS += -std=gnu2x -isystem $(JDK)/include -isystem $(JDK)/include/linux

$(PRODUCTS)/libshark-heap.so: $(wildcard Runtimes/*.h Runtimes/*/*.h Runtimes/*/include/*.h)

.SECONDEXPANSION:
$(PRODUCTS)/libshark-%.so: $$(wildcard Agents/$$*/*.[ch] Agents/$$*/*/*.h)
	$(CC) $(AGENT_FLAGS) $(filter %.c,$^) -o $@

demo: build
	@mkdir -p .build/demo
	$(CC) -O2 -g -fomit-frame-pointer Tests/Programs/shares.c -o .build/demo/shares
	$(SHARK) record -o .build/demo/shares.shk -- .build/demo/shares
	$(SHARK) report .build/demo/shares.shk --view tree

PREFIX ?= /usr/local
# Under sudo there is often no swift on the path, and the last build is installed.
install: $(if $(shell command -v swift),build)
	DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' Scripts/install

uninstall:
	DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' Scripts/install --remove

deb bundle: build
	@Scripts/install-packages package
ifdef IS_CROSS
	@$(MAKE) --no-print-directory build ARCH=
endif
	@CROSS=$(IS_CROSS) Scripts/package $@

# Whatever can share the cores does. The other end-to-end tests measure shares of CPU time, so they run alone.
SWIFT_TEST := swift test --scratch-path .build/tests --no-parallel -debug-info-format none
SIDE_BY_SIDE := $(MAKE) --no-print-directory --jobs 2 --output-sync
LANE_1 := Manual|Viewer|PerfData|Export|CommandLine|Gap|Instruction|LargeSession
LANE_2 := Package|PerfScript|MallocTrace|Untrusted|Symbolicate|Untraced|Confined|Suite|Query|OtherProfilers
test: $(PLAYWRIGHT) $(NEW_JDK)
	@Scripts/install-packages build
	@Scripts/install-packages test
ifdef ONLY
	@$(MAKE) --no-print-directory build
	$(SWIFT_TEST) $(REPLAN) --filter '$(ONLY)'
else
	@$(SIDE_BY_SIDE) build unit-tests
	@$(SIDE_BY_SIDE) lane-1 lane-2
	$(SWIFT_TEST) --skip-build --filter ^EndToEndTests --skip '\.($(LANE_1)|$(LANE_2))Tests/'
endif

unit-tests: lint
	$(SWIFT_TEST) $(REPLAN) --filter ^UnitTests

lane-%:
	$(SWIFT_TEST) --skip-build --ignore-lock --filter '^EndToEndTests\.($(LANE_$*))Tests/'

# Playwright drives Debian's Chromium, and downloads no browser. The others check exports, and make files to import.
$(PLAYWRIGHT):
	@Scripts/install-packages browser
	/usr/bin/python3 -m venv .build/playwright
	.build/playwright/bin/pip install --quiet playwright==1.66.1 perfetto==0.59.1 protobuf==7.37.1 py-spy==0.4.4

.build/jdk/bin/java:
	micromamba create --quiet --yes --prefix $(CURDIR)/.build/jdk --channel conda-forge openjdk=21 >/dev/null

lint:
	@Scripts/install-packages test
	swift format lint --strict --parallel --recursive $(SWIFT_FILES)
	$(CC) -Wall -Wextra -Werror -fsyntax-only -ISources/CLinux/include -ISources/CAllocation/include Sources/C*/*.c \
		Runtimes/python/*.c Runtimes/swift/*.c Packaging/*.c $(TEST_PROGRAMS)
	$(CXX) -Wall -Wextra -Werror -fsyntax-only $(wildcard Tests/Programs/*.cpp Benchmarks/Workloads/*.cpp)
	javac -Xlint:all -Werror -d .build/java $(wildcard Tests/Programs/java/*/*.java Benchmarks/Workloads/*.java)
	tsc --allowJs --checkJs --noEmit --strict --target es2020 --lib es2020,dom,dom.iterable $(PAGE_SCRIPTS)
	NODE_PATH=/usr/share/nodejs eslint --format unix $(PAGE_SCRIPTS)
	/usr/bin/python3 -m flake8 --max-line-length 120 Benchmarks Tests
	/usr/bin/python3 -m mypy --strict --ignore-missing-imports --cache-dir .build/mypy Benchmarks
	shellcheck $(SCRIPTS)
	Scripts/check-layers Agents/heap
	Scripts/check-action

format:
	swift format --in-place --parallel --recursive $(SWIFT_FILES)

$(PYTHON_PEERS):
	@Scripts/install-packages bench
	/usr/bin/python3 -m venv --system-site-packages .build/peers
	.build/peers/bin/pip install --quiet py-spy memray

bench: build $(PLAYWRIGHT) $(PYTHON_PEERS)
	@Scripts/install-packages bench
	python3 Benchmarks/bench.py $(ONLY)

# The recorder's pipeline alone, fed from memory. The benchmark of that name builds and runs it.
replay:
	swift build $(REPLAN) -c release --static-swift-stdlib --product replay

fuzz: build
	@Scripts/install-packages bench
	Scripts/fuzz $(ONLY)

soak: build
	python3 Benchmarks/soak.py $(ONLY)

# Debian's Python has the packages that it needs.
survey: build
	@Scripts/install-packages survey
	/usr/bin/python3 Benchmarks/survey.py $(ONLY)

# The tests of Python's frames, on every version.
pythons:
	pythons=$$(Scripts/test-pythons) && SHARK_TEST_PYTHONS=$$pythons $(MAKE) --no-print-directory test ONLY=EndToEndTests.PythonTests

# The tests of JIT code and of Go's waits, on several versions of node, .NET and Go.
runtimes:
	settings=$$(Scripts/test-runtimes) && eval "export $$settings" && \
		$(MAKE) --no-print-directory test ONLY='EndToEndTests.(Node|DotNet|GoWait)Tests'

# The promises of compatibility, against a build of each released commit.
compatibility:
	releases=$$(Scripts/build-released) && SHARK_TEST_RELEASES=$$releases $(MAKE) --no-print-directory test ONLY=CompatibilityTests

# This machine reads what Shark for arm64 records in an emulated one. Then the tests themselves run there.
test-arm64: build-arm64
	@Scripts/install-packages arm64
	SHARK_TEST_ARM64=$(CURDIR)/.build/arm64/release/shark $(MAKE) --no-print-directory test ONLY=ARM64
	Scripts/test-arm64

clean:
	rm -rf .build
