/*
 * libutrace-report: `utrace report` and `utrace convert` as functions, with the names of hiperf's report
 * library. An input is a perf.data file, a dump, a ring file, a core file or a folder of them.
 *
 * No function exits or keeps a file open. Messages go to stderr. Threads may call at the same time, but for
 * ReportGetSymbolFiles. A returned string is the library's, and lasts until that function is called again.
 */
#ifndef UTRACE_REPORT_H
#define UTRACE_REPORT_H

#include <stdbool.h>

/* What the functions that write something return. */
#define UTRACE_REPORT_WHOLE 0
#define UTRACE_REPORT_FAILED (-1)
#define UTRACE_REPORT_SALVAGED 3 /* The input is damaged, and the output holds what could be read. */

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Returns its argument: a check that the library has been loaded. */
const char *EchoLoopBack(const char *text);

/* While it is on, each call and its result are appended to utrace_report.log in the working folder. Returns
 * 0. */
int SetDebug(bool enable);

/*
 * `utrace report -i input -o output options`. An empty output is stdout, or the format's default file.
 * `options` may be null; it is split at white space, except between single or double quotes.
 */
int Report(const char *input, const char *output, const char *options);

/* Both are `--json`, and unwind raw stacks. `symbolDirs` is the value of --symbol-dir, or null. */
int ReportJson(const char *input, const char *output);
int ReportUnwindJson(const char *input, const char *output, const char *symbolDirs);

/* Prints all that an input holds, as text. `arguments` is a path, or "-i INPUT [-o OUTPUT]"; stdout by
 * default. */
int Dump(const char *arguments);

/* "[path,buildid],[path,buildid]": the files that hiperf embedded, or a dump's modules. Otherwise "". */
const char *ReportGetSymbolFiles(const char *input);

/* The GNU build id in lower-case hex, or "". */
const char *ReportGetBuildId(const char *elfPath);

/* "arm", "arm64", "x86", "x86_64", another machine's number in decimal, or "unknown" if it is no ELF file. */
const char *ReportGetElfArch(const char *elfPath);

/* `utrace convert [-g] [-f] -i input -o output`: ftrace text from a dump or a hiprofiler trace. "-" is
 * stdout. */
int UtraceConvert(const char *input, const char *output, bool showTgid, bool showFlags);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
