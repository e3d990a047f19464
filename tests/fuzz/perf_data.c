/* Reports on a perf.data file in each format, and lists it. The file's last byte chooses the options. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/analysis/profile/listing.h"
#include "decoder/analysis/profile/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd;
    if (!*path)
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd = memfd_create("perf.data", 0));
    if (size == 0)
        return 0;
    if (ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();

    char *const choices[][2] = {{"--sort", "func"},      {"-s", "--debug"}, {"--json", "--debug"},
                                {"--proto", "--debug"},  {"--html", "-s"},  {"--folded", "--debug"},
                                {"--branch", "--debug"}, {"--diff", path}};
    const size_t choice = data[size - 1] % (COUNT_OF(choices) + 1);
    struct diag diag = {0};
    if (choice == COUNT_OF(choices)) {
        list_input(path, "/dev/null", &diag);
        free(list_symbol_files(path, &diag));
        return 0;
    }
    char *const words[] = {"-i", path, "-o", "/dev/null", choices[choice][0], choices[choice][1]};
    struct report_options options = {0};
    report_run(&options, words, COUNT_OF(words), &diag);
    return 0;
}
