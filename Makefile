# Targets: all, demo, check, lint, bench, soak, install, deps, clean. README.md says what each does.

VERSION = 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wvla -Wno-missing-field-initializers -Wno-format-nonliteral
MR_CPPFLAGS = -D_GNU_SOURCE -DMR_VERSION='"$(VERSION)"' -Ilibcommon
MR_CFLAGS = -std=c17 -pthread -fPIC -fvisibility=hidden -ffunction-sections $(WARNINGS)
# Start-up is paid for by every task, so a program gets only the libraries that it calls.
MR_LDFLAGS = -pthread -Wl,--as-needed,--gc-sections
MR_LDLIBS = -lzstd -levent_core
PLUGIN_LDLIBS = -lisal -lzstd -llzma -lbz2 -llz4 -larchive

PROGRAMS = $(notdir $(wildcard cmd/*))
BINARIES = $(PROGRAMS:%=$(BUILD)/bin/%)
PLUGINS = $(patsubst plugins/%,$(BUILD)/lib/mr/%.so,$(wildcard plugins/*))
LIBRARY = $(BUILD)/libcommon.a
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)/*.c))

.PHONY: all clean
.SECONDEXPANSION:
.SECONDARY:

all: $(BINARIES) $(PLUGINS)

$(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(MR_CPPFLAGS) $(CPPFLAGS) $(MR_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIBRARY): $(call objects,libcommon/*)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/%: $$(call objects,cmd/$$*) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(MR_LDFLAGS) $(LDFLAGS) -o $@ $^ $(MR_LDLIBS) $(LDLIBS)

$(BUILD)/lib/mr/%.so: $$(call objects,plugins/$$*) $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -shared $(MR_LDFLAGS) $(LDFLAGS) -o $@ $^ $(PLUGIN_LDLIBS) $(LDLIBS)

clean:
	rm -rf $(BUILD)

-include $(wildcard $(BUILD)/obj/*/*/*.d $(BUILD)/obj/*/*.d)
