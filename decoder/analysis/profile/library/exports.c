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

/* `line` is the caller's own, in the words of `utrace report`. */
static int make_report(const char *function, const char *input, const char *output, enum report_format format,
                       const char *line, const char *symbol_dirs)
{
    struct call call;
    struct words words = {0};
    struct report_options options = {.output = output, .format = format};
    const struct option_table reading[] = {{read_option_rows, &options.reading}, {0}};
    if (call_begin(&call, function, input) && has_output(&call, output) &&
        option_set(reading, "--input", input, &call.diag) &&
        (!symbol_dirs || !*symbol_dirs || option_set(reading, "--symbol-dir", symbol_dirs, &call.diag)) &&
        words_split(&words, line ? line : "", &call.diag))
        report_run(&options, words.items, words.count, &call.diag);
    else
        report_options_release(&options);
    free(words.items);
    free(words.text);
    return call_end(&call);
}

int Report(const char *input, const char *output, const char *options)
{
    return make_report(__func__, input, output, FORMAT_TEXT, options, NULL);
}

int ReportJson(const char *input, const char *output)
{
    return make_report(__func__, input, output, FORMAT_JSON, NULL, NULL);
}

int ReportUnwindJson(const char *input, const char *output, const char *symbolDirs)
{
    return make_report(__func__, input, output, FORMAT_JSON, NULL, symbolDirs);
}

static void dump_by_options(const struct words *words, struct diag *diag)
{
    const char *paths[2] = {0};
    static const struct option_row rows[] = {
        {"-i", option_text, 0, NULL}, {"-o", option_text, sizeof *paths, NULL}, {0}};
    if (options_parse((struct option_table[]){{rows, paths}, {0}}, words->items, words->count, NULL, diag) &&
        (paths[0] || diag_error(diag, "Dump: no input is named")))
        list_input((char *)paths[0], paths[1], diag);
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
    snprintf(build_id, sizeof build_id, "%s", file ? file->build_id : "");
    elf_file_close(file);
    return build_id;
}

const char *ReportGetElfArch(const char *elfPath)
{
    static _Thread_local char number[sizeof "65535"];
    struct elf_file *file = elfPath ? elf_file_open(elfPath) : NULL;
    if (!file)
        return "unknown";
    const uint16_t machine = file->machine;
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
