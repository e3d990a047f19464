# One make for the whole tree. Each part lists its own sources, tests and docs in a fragment included below.
ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/include -I$(top_builddir) \
	$(LZ4_CFLAGS) $(DECODER_CFLAGS) $(CUNIT_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNING_CFLAGS)

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
include_HEADERS =
pkgconfig_DATA =
dist_doc_DATA = README.md docs/api.md docs/architecture.md docs/building.md docs/performance.md
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST =
TESTS =
# Scripts for `make bench`, run in this order, and what they need built.
BENCHMARKS =
BENCHMARK_NEEDS =
# The parts of `make stress`.
STRESS_TARGETS =

# Made here, not by configure, so that a prefix given to make takes effect.
%.pc: %.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|@prefix[@]|$(prefix)|g' -e 's|@libdir[@]|$(libdir)|g' \
		-e 's|@includedir[@]|$(includedir)|g' -e 's|@VERSION[@]|$(VERSION)|g' $< >$@
CLEANFILES += $(pkgconfig_DATA)

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=$(top_builddir) $(top_srcdir)/$*.proto

include schema/schema.am
include runtime/runtime.am
include decoder/decoder.am
include tests/tests.am
include tests/runtime_tests.am
include tests/damage.am
include samples/samples.am
include schema/yaml/yaml.am
include runtime/perfetto/perfetto.am
include decoder/outputs/records.am
include decoder/outputs/ftrace/ftrace.am
include decoder/live/live.am
include decoder/report/report.am
include decoder/diagnose/diagnose.am
include tests/guest/guest.am
