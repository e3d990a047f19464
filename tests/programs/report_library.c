/*
 * Calls every function of libutrace-report.so again and again, on good and bad input, and checks that the
 * heap and the descriptors stop growing.
 *
 *   usage: report_library INPUT...
 */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include <utrace_report.h>

enum {
    ROUNDS = 6,
    DESCRIPTORS_CHECKED = 256,
};

static void use(const char *input)
{
    static const char *const options[] = {
        "-s", "--proto", "--html", "--folded --sort nothing", "--diff missing", "--what", "'"};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        Report(input, "output", options[i]);
    ReportJson(input, "missing/output");
    ReportUnwindJson(input, "output", ".");
    Dump(input);
    ReportGetSymbolFiles(input);
    ReportGetBuildId(input);
    ReportGetElfArch(input);
    UtraceConvert(input, "output", true, true);
}

static size_t resources_held(void)
{
    size_t held = mallinfo2().uordblks + mallinfo2().hblkhd;
    for (int fd = 0; fd < DESCRIPTORS_CHECKED; fd++)
        held += fcntl(fd, F_GETFD) >= 0;
    return held;
}

int main(int argc, char **argv)
{
    size_t held[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 1; i < argc; i++)
            use(argv[i]);
        held[round] = resources_held();
    }
    /* Blocks may be rounded differently in one round, but a leak grows in each. */
    for (int round = 1; round < ROUNDS; round++) {
        if (held[round] <= held[round - 1])
            return 0;
    }
    fprintf(stderr, "leaking: %zu, and a round later %zu\n", held[ROUNDS - 2], held[ROUNDS - 1]);
    return 1;
}
