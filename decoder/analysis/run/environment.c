#include "decoder/analysis/run/environment.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "adapter_folders.h"
#include "runtime/system/folders.h"

struct settings {
    struct output *listing;
    struct diag *diag;
};

const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Quoted as a shell wants it, and only where it must be, since files of variables know no quotes. */
static void list(struct output *output, const char *name, const char *value)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    const char *quote = value[strspn(value, plain)] == '\0' ? "" : "'";
    output_format(output, "%s=%s", name, quote);
    for (; *value; value++) {
        if (*value == '\'')
            output_string(output, "'\\'");
        output_char(output, *value);
    }
    output_format(output, "%s\n", quote);
}

static void set(const struct settings *settings, const char *name, const char *value)
{
    if (settings->listing)
        list(settings->listing, name, value);
    if (setenv(name, value, true) != 0)
        diag_no_memory(settings->diag);
}

static void set_unless_given(const struct settings *settings, const char *name, const char *value)
{
    set(settings, name, environment_value(name) ? environment_value(name) : value);
}

static bool has_member(const char *list, const char *member)
{
    for (const char *at = list; (at = strstr(at, member)); at++) {
        if ((at == list || strchr(": ", at[-1])) && strchr(": ", at[strlen(member)]))
            return true;
    }
    return false;
}

static void add_to_list(const struct settings *settings, const char *name, const char *member,
                        bool goes_first)
{
    const char *given = environment_value(name);
    char *joined;
    if (!given || has_member(given, member)) {
        set_unless_given(settings, name, member);
    } else if (asprintf(&joined, "%s:%s", goes_first ? member : given, goes_first ? given : member) < 0) {
        diag_no_memory(settings->diag);
    } else {
        set(settings, name, joined);
        free(joined);
    }
}

/* False if it was not built. The folders lie relative to the command, so that an installation can be moved.
 */
static bool find_adapter(const char *name, char path[PATH_MAX])
{
    const char *chosen = environment_value("UTRACE_ADAPTER_PATH");
    char program[PATH_MAX] = "", candidate[2 * PATH_MAX];
    const char *base =
        !chosen && readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? dirname(program) : "";
    for (const char *next = chosen ? chosen : ADAPTER_FOLDERS; *(next += strspn(next, ":"));) {
        const size_t length = strcspn(next, ":");
        snprintf(candidate, sizeof candidate, "%s%s%.*s", base, chosen ? "" : "/", (int)length, next);
        next += length;
        char folder[PATH_MAX];
        if (realpath(candidate, folder) && snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX &&
            access(path, R_OK) == 0)
            return true;
    }
    return false;
}

/* For a variable that has room for one library only. */
static void offer_library(const struct settings *settings, const char *name, const char *library,
                          const char *recorded)
{
    char path[PATH_MAX];
    if (!find_adapter(library, path))
        return;
    const char *given = environment_value(name);
    if (given && strcmp(given, "utrace") != 0 && strcmp(basename(strdupa(given)), library) != 0)
        diag_warning(settings->diag, "%s is set to %s, so %s are not recorded", name, given, recorded);
    set_unless_given(settings, name, path);
}

static bool fits_list(const struct settings *settings, const char *name, const char *path,
                      const char *separators)
{
    if (strpbrk(path, separators))
        diag_warning(settings->diag,
                     "%s cannot name %s, so that adapter is left out; install utrace under a plainer path",
                     name, path);
    return !strpbrk(path, separators);
}

static void add_adapters(const struct settings *settings)
{
    char path[PATH_MAX];
    if (find_adapter("utrace/_startup", path) && fits_list(settings, "PYTHONPATH", path, ":"))
        add_to_list(settings, "PYTHONPATH", path, true);
    offer_library(settings, "NCCL_PROFILER_PLUGIN", "libnccl-profiler-utrace.so", "NCCL's collectives");
    offer_library(settings, "NVTX_INJECTION64_PATH", "libutrace-nvtx.so", "NVTX ranges");
    if (find_adapter("libutrace-mpi.so", path) && fits_list(settings, "LD_PRELOAD", path, ": ")) {
        add_to_list(settings, "LD_PRELOAD", path, false);
        /* A program built with AddressSanitizer would refuse to start with a preloaded library. */
        add_to_list(settings, "ASAN_OPTIONS", "verify_asan_link_order=0", true);
    }
}

/* The nodes of a job share their -o folder, so its name is one that they agree on without a word between
 * them. */
static void name_job(const struct settings *settings, const char *folder)
{
    char name[PATH_MAX];
    if (folder) {
        snprintf(name, sizeof name, "%s", basename(strdupa(folder)));
    } else {
        struct utsname system = {0};
        uname(&system);
        char started[32], host[49];
        strftime(started, sizeof started, "%Y%m%dT%H%M%SZ", gmtime(&(time_t){time(NULL)}));
        ut_safe_name(host, sizeof host, system.nodename);
        snprintf(name, sizeof name, "run-%s-%s-%ld", started, host, (long)getpid());
    }
    set_unless_given(settings, JOB_VARIABLE, name);
}

void environment_set(const char *folder, struct output *listing, struct diag *diag)
{
    const struct settings settings = {listing, diag};
    set_unless_given(&settings, "UTRACE_CRASH", "1");
    name_job(&settings, folder);
    if (folder)
        set_unless_given(&settings, "UTRACE_DIR", folder);
    add_adapters(&settings);
}
