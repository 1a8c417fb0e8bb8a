# README.md says what each target does.

VERSION = 0.4.0
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
BUILD ?= build
CFLAGS ?= -O2 -g
JOBS := $(shell nproc)

WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wvla -Wno-missing-field-initializers -Wno-format-nonliteral
MR_CPPFLAGS = -D_GNU_SOURCE -DMR_VERSION='"$(VERSION)"' -Ilibcommon -Icmd
# Without the alignment, a change elsewhere can slow the sorter's inner loops by a fifth.
MR_CFLAGS = -std=c17 -pthread -fPIC -fvisibility=hidden -ffunction-sections -falign-functions=64 \
	$(WARNINGS) $(WERROR)
# Start-up is paid for by every task, so a program gets only the libraries that it calls. Its
# symbols are bound once, at the start, and not again in each fork.
MR_LDFLAGS = -pthread -Wl,--as-needed,--gc-sections,-z,now
# libbsd and libevent's core are linked in, since loading each takes longer than a small sort.
# RHEL has only the shared ones.
static_or_shared = $(if $(filter /%,$(shell $(CC) -print-file-name=lib$(1).a 2>/dev/null)),-l:lib$(1).a,-l$(1))
EVENT_LIBS := $(call static_or_shared,event_core)
# libc comes first, so that libbsd gives only what that lacks.
BSD_LIBS := -lc $(call static_or_shared,bsd)
MR_LDLIBS = $(EVENT_LIBS) $(BSD_LIBS) -lexpat -lcrypto -ldl
PLUGIN_LDLIBS = $(BSD_LIBS) -lisal -lzstd -llzma -lbz2 -llz4 -larchive -lz -lsnappy -lpcre2-8 -lssl -lcrypto -ldl
SANITIZE = -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

BINARIES = $(patsubst cmd/%,$(BUILD)/bin/%,$(wildcard cmd/*))
PLUGINS = $(patsubst %_plugin,$(BUILD)/lib/mr/%.so,$(notdir $(wildcard libcommon/*/*_plugin)))
LIBRARY = $(BUILD)/libcommon.a
TEST_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c tests/tools/*.c)) $(BUILD)/tests/sim/sim
BENCH_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c)) $(BUILD)/tests/bench/cpus.so
FUZZERS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))
C_FILES = $(shell find cmd libcommon tests examples -name cases -prune -o -name '*.[ch]' -print)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)/*.c))
link = $(CC) $(CFLAGS) $(MR_LDFLAGS) $(LDFLAGS) -o $@ $^

.PHONY: all deps demo check check-sanitized check-threads test-programs fuzz fuzzers soak lint bench figures pages install dist deb arm64 check-install clean
.SECONDEXPANSION:
.SECONDARY:

all: $(BINARIES) $(PLUGINS) $(BUILD)/libexec/mr/hadoop

$(BUILD)/libexec/mr/hadoop: scripts/make-hadoop-home
	scripts/make-hadoop-home $@
	touch $@

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(MR_CPPFLAGS) $(CPPFLAGS) $(MR_CFLAGS) $(CFLAGS) -MMD -MP -MT '$$(BUILD)/obj/$*.o' -c -o $@ $<

$(BUILD)/obj/libcommon/status/page.o: $(wildcard libcommon/status/page/*)

$(LIBRARY): $(call objects,libcommon/*)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/%: $$(call objects,cmd/$$*) $$(call objects,cmd/$$*/*) $(LIBRARY)
	@mkdir -p $(@D)
	$(link) $(MR_LDLIBS) $(LDLIBS)

$(BUILD)/bin/mr-job: EVENT_LIBS = -levent_extra -levent_core

# Named for all, libm would be loaded by all, since it has some of libc's functions too.
$(BUILD)/bin/mr-streaming $(BUILD)/bin/mr-pipes $(TEST_PROGRAMS) $(BENCH_PROGRAMS): MR_LDLIBS += -lm
$(BUILD)/tests/unit/json $(BUILD)/tests/fuzz/fields: MR_LDLIBS += -ljansson

$(BUILD)/lib/mr/%.so: $$(call objects,libcommon/*/$$*_plugin) $(LIBRARY)
	@mkdir -p $(@D)
	$(link) -shared $(PLUGIN_LDLIBS) $(LDLIBS)

$(BUILD)/tests/sim/sim: $(call objects,tests/sim) $(LIBRARY)
	@mkdir -p $(@D)
	$(link) $(MR_LDLIBS) $(LDLIBS)

$(BUILD)/tests/unit/commit: $(BUILD)/obj/tests/unit/commit.o $(LIBRARY) $(patsubst %,$(BUILD)/obj/cmd/mr-master/%.o,\
		commit job_dirs pieces publish recovery reuse/seeds task_table)
	@mkdir -p $(@D)
	$(link) $(LIBRARY) $(MR_LDLIBS) $(LDLIBS)

$(BUILD)/tests/bench/cpus.so: $(BUILD)/obj/tests/bench/preload/cpus.o
	@mkdir -p $(@D)
	$(link) -shared

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(link) -fsanitize=fuzzer $(MR_LDLIBS) $(LDLIBS)

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(link) $(MR_LDLIBS) $(LDLIBS)

# Only what the other goals on the command line need: `make deps demo` fetches no test tool.
deps:
	@scripts/deps $(filter-out deps,$(MAKECMDGOALS))

# These build in a make of their own, so that it starts after deps has finished.
demo: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) -s -j$(JOBS) all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" examples/word-count/run

test-programs: all $(TEST_PROGRAMS) $(BENCH_PROGRAMS)

check: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) -s -j$(JOBS) test-programs
	@tests/run $(BUILD) $(TESTS)

check-sanitized: | $(filter deps,$(MAKECMDGOALS))
	@SANITIZED=1 $(MAKE) -s check BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)'

# The tests in which our own threads have most to do. gcc's runtime needs addresses that are not random.
THREAD_TESTS = sort mr-sort merge outputs shuffle direct standard-output
check-threads: | $(filter deps,$(MAKECMDGOALS))
	@SANITIZED=1 setarch -R $(MAKE) -s check BUILD=$(BUILD)/threads CFLAGS='-O1 -g1 -fsanitize=thread' \
		TESTS='$(THREAD_TESTS:%=tests/%.bats)'

check-install: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) -s check TESTS=tests/install/install.bats

soak: | $(filter deps,$(MAKECMDGOALS))
	@CHAOS_ROUNDS=1000 DIFFERENTIAL_SEEDS='1 5000' BATS_TEST_TIMEOUT=36000 \
		$(MAKE) -s check TESTS='tests/chaos.bats tests/differential.bats tests/mr-sort.bats'

# A fuzzer looks for plugins as the programs do.
fuzzers: $(FUZZERS) $(BUILD)/lib/mr/block_codec.so
	ln -sfn ../lib $(BUILD)/tests/lib

FUZZ_SECONDS = 300
fuzz: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) -s -j$(JOBS) all
	@$(MAKE) -s -j$(JOBS) fuzzers CC=clang BUILD=$(BUILD)/fuzz CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link'
	@tests/fuzz/run $(BUILD) $(FUZZ_SECONDS)

lint: | $(filter deps,$(MAKECMDGOALS))
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $$(grep -rlE --exclude-dir=cases '^#!.*(sh|bats)$$|^# shellcheck shell' .ci scripts tests examples packaging)
	mandoc -T lint -W warning man/*
	scripts/render-pages $(BUILD)/pages && diff -r $(BUILD)/pages docs/man
	tsc --allowJs --checkJs --noEmit --strict --target es2020 libcommon/status/page/*.js libcommon/status/page/*.ts
	cd tests/differential && mypy --strict --cache-dir=/dev/null run *.py
	scripts/check-layers
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -I{} \
		clang-tidy --quiet {} -- $(MR_CPPFLAGS) -std=c17 $(WARNINGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=20000

bench: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) -s -j$(JOBS) all $(BENCH_PROGRAMS)
	@tests/bench/run $(BUILD) $(WORKLOADS)

figures:
	scripts/draw-figures '$(RESULTS)' README.md docs/performance.md

pages:
	scripts/render-pages docs/man

install: all
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $(BINARIES)
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/lib/mr' $(PLUGINS)
	install -d '$(DESTDIR)$(PREFIX)/libexec/mr' '$(DESTDIR)$(UNITDIR)'
	ln -sf ../../bin/mr-sort '$(DESTDIR)$(PREFIX)/libexec/mr/sort'
	scripts/make-hadoop-home '$(DESTDIR)$(PREFIX)/libexec/mr/hadoop'
	for unit in packaging/systemd/*; do \
		sed 's|@BIN@|$(PREFIX)/bin|' $$unit >'$(DESTDIR)$(UNITDIR)/'$${unit##*/} || exit; \
	done
	for section in 1 5 7; do \
		install -D -m 644 -t '$(DESTDIR)$(PREFIX)/share/man/man'$$section man/*.$$section || exit; \
	done
	install -D -m 644 packaging/completion/zsh '$(DESTDIR)$(PREFIX)/share/zsh/vendor-completions/_mr'
	for program in $(notdir $(BINARIES)); do \
		install -D -m 644 packaging/completion/bash '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/'$$program || exit; \
	done
	install -d '$(DESTDIR)$(PREFIX)/share/doc/mr-toolkit'
	cp -R README.md docs examples '$(DESTDIR)$(PREFIX)/share/doc/mr-toolkit'

ARCHIVE = $(BUILD)/mr-toolkit-$(VERSION).tar.gz
dist:
	@mkdir -p $(BUILD)
	tar -czf $(ARCHIVE) --sort=name --owner=0 --group=0 --transform='s|^|mr-toolkit-$(VERSION)/|S' \
		.ci .clang-* *.md Makefile cmd docs examples libcommon man packaging scripts tests

deb: dist | $(filter deps,$(MAKECMDGOALS))
	@scripts/build-deb $(ARCHIVE) $(VERSION)

SYSROOT = $(abspath $(BUILD))/arm64/sysroot
arm64: | $(filter deps,$(MAKECMDGOALS))
	@scripts/fetch-sysroot arm64 $(SYSROOT) $$(grep -o '[a-z0-9]*-dev' packaging/debian/control) libc6-dev
	@$(MAKE) -s -j$(JOBS) all BUILD=$(BUILD)/arm64 AR=aarch64-linux-gnu-ar \
		CC='aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)'

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*/*/*.d)
