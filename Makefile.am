# One make for the whole tree. Each layer lists its sources in a fragment included below, and makes one library.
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
dist_doc_DATA = README.md $(wildcard $(srcdir)/docs/*.md)
dist_man_MANS = docs/utrace.1
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = bootstrap mypy.ini ruff.toml
TESTS =
# Scripts for `make bench`, run in this order, and what they need built.
BENCHMARKS =
BENCHMARK_NEEDS =
# The parts of `make stress`.
STRESS_TARGETS =

# Made here, not by configure, so that a prefix given to make takes effect.
FILL_IN = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) -e 's|@prefix[@]|$(prefix)|g' -e 's|@libdir[@]|$(libdir)|g' \
	-e 's|@includedir[@]|$(includedir)|g' -e 's|@bindir[@]|$(bindir)|g' -e 's|@VERSION[@]|$(VERSION)|g' \
	-e 's|@PERFETTO_UNDEFINED[@]|$(PERFETTO_UNDEFINED)|g' $< >$@
# A function from each file of libutrace-perfetto.a, since weak references take none of them out of it.
PERFETTO_UNDEFINED = -u,PerfettoTeInit,-u,PerfettoTeCategoryImplCreate,-u,PerfettoTeHlEmitImpl,-u,PerfettoHeapBufferCreate
%.pc: %.pc.in Makefile
	$(FILL_IN)
%.cmake: %.cmake.in Makefile
	$(FILL_IN)
cmakedir = $(libdir)/cmake/utrace
cmake_DATA = runtime/cmake/utraceConfig.cmake runtime/cmake/utraceConfigVersion.cmake
EXTRA_DIST += $(cmake_DATA:=.in)
CLEANFILES += $(pkgconfig_DATA) $(cmake_DATA)

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(top_srcdir) --c_out=$(top_builddir) $(top_srcdir)/$*.proto

# The decoder's layers, each before those that it uses, for whatever links them.
DECODER_LAYERS = libanalysis.la libexport.la $(READER_LAYERS)
READER_LAYERS = libreader.la libschematools.la libsupport.la libsnapshot.la libschema.la
LAYER_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
LAYER_LIBTOOLFLAGS = --tag=disable-static

include schema/schema.am
include runtime/runtime.am
include runtime/adapters/adapters.am
include decoder/support/support.am
include decoder/reader/reader.am
include decoder/export/export.am
include decoder/analysis/analysis.am
include decoder/cli/cli.am
include decoder/library/library.am
include python/python.am
include samples/samples.am
include tests/tests.am
