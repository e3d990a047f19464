#include "include/utrace_report.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "decoder/analysis/profile/library/call.h"
#include "decoder/analysis/profile/listing.h"
#include "decoder/analysis/profile/report.h"
#include "decoder/export/ftrace/convert.h"

const char *EchoLoopBack(const char *text)
{
    return text;
}

int SetDebug(bool enable)
{
    call_set_logging(enable);
    return 0;
}

static bool has_output(struct call *call, const char *output)
{
    return output || diag_error(&call->diag, "%s: no output is named", call->function);
}

static int make_report(const char *function, const char *input, const char *output, const char *line,
                       const char *symbol_dirs)
{
    struct call call;
    struct words words = {0};
    const char *const first[] = {"-i", input, "-o", output, "--symbol-dir", symbol_dirs};
    const size_t first_count = COUNT_OF(first) - (symbol_dirs && *symbol_dirs ? 0 : 2);
    bool ready = call_begin(&call, function, input) && has_output(&call, output);
    for (size_t i = 0; ready && i < first_count; i++)
        ready = ARRAY_PUSH(&words, (char *)first[i]) || diag_no_memory(&call.diag);
    struct report_options options = {0};
    if (ready && words_split(&words, line ? line : "", &call.diag))
        report_run(&options, words.items, words.count, &call.diag);
    free(words.items);
    free(words.text);
    return call_end(&call);
}

int Report(const char *input, const char *output, const char *options)
{
    return make_report(__func__, input, output, options, NULL);
}

int ReportJson(const char *input, const char *output)
{
    return make_report(__func__, input, output, "--json", NULL);
}

int ReportUnwindJson(const char *input, const char *output, const char *symbolDirs)
{
    return make_report(__func__, input, output, "--json", symbolDirs);
}

static void dump_by_options(const struct words *words, struct diag *diag)
{
    char *input = NULL, *output = NULL;
    for (size_t i = 0; i < words->count; i += 2) {
        char **value = strcmp(words->items[i], "-i") == 0   ? &input
                       : strcmp(words->items[i], "-o") == 0 ? &output
                                                            : NULL;
        if (!value || i + 1 == words->count) {
            diag_error(diag, "Dump: '%s' is not understood; give a path, or -i INPUT -o OUTPUT",
                       words->items[i]);
            return;
        }
        *value = words->items[i + 1];
    }
    if (input)
        list_input(input, output, diag);
    else
        diag_error(diag, "Dump: no input is named");
}

int Dump(const char *arguments)
{
    struct call call;
    struct words words = {0};
    if (call_begin(&call, __func__, arguments)) {
        if (arguments[strspn(arguments, " \t")] != '-' || strcmp(arguments, "-") == 0 ||
            access(arguments, F_OK) == 0)
            list_input((char *)arguments, NULL, &call.diag);
        else if (words_split(&words, arguments, &call.diag))
            dump_by_options(&words, &call.diag);
    }
    free(words.items);
    free(words.text);
    return call_end(&call);
}

static char *symbol_files;

__attribute__((destructor)) static void forget_symbol_files(void)
{
    free(symbol_files);
    symbol_files = NULL;
}

const char *ReportGetSymbolFiles(const char *input)
{
    struct call call;
    char *list = call_begin(&call, __func__, input) ? list_symbol_files((char *)input, &call.diag) : NULL;
    call_end(&call);
    forget_symbol_files();
    symbol_files = list;
    return list ? list : "";
}

const char *ReportGetBuildId(const char *elfPath)
{
    static _Thread_local char build_id[BUILD_ID_TEXT_SIZE];
    struct elf_file *file = elfPath ? elf_file_open(elfPath) : NULL;
    snprintf(build_id, sizeof build_id, "%s", file ? elf_file_build_id(file) : "");
    elf_file_close(file);
    return build_id;
}

const char *ReportGetElfArch(const char *elfPath)
{
    static _Thread_local char number[sizeof "65535"];
    struct elf_file *file = elfPath ? elf_file_open(elfPath) : NULL;
    if (!file)
        return "unknown";
    const uint16_t machine = elf_file_machine(file);
    elf_file_close(file);
    snprintf(number, sizeof number, "%u", machine);
    return machine == EM_ARM       ? "arm"
           : machine == EM_AARCH64 ? "arm64"
           : machine == EM_386     ? "x86"
           : machine == EM_X86_64  ? "x86_64"
                                   : number;
}

int UtraceConvert(const char *input, const char *output, bool showTgid, bool showFlags)
{
    struct call call;
    if (call_begin(&call, __func__, input) && has_output(&call, output))
        ftrace_convert_file(input, *output ? output : "-", showTgid, showFlags, &call.diag);
    return call_end(&call);
}
