/* Any bytes through the one way in, as a file and gzipped, and whatever they yield through `utrace info`. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decoder/export/info/info.h"

static enum exit_status describe(int fd, enum text_or_json format)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct diag diag = {0};
    struct input *input = input_open_path(path, INPUT_RECORDS | INPUT_PERF | INPUT_HTRACE, &diag);
    struct output output;
    if (input && output_open(&output, "/dev/null", &diag)) {
        info_print(input, &(struct info_options){.format = format, .lists_modules = true}, &output, &diag);
        output_close(&output, &diag);
    }
    input_close(input);
    close(fd);
    return diag_status(&diag);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int plain = memfd_create("plain", 0), packed = memfd_create("packed", 0);
    gzFile gzip = gzdopen(dup(packed), "wb1");
    if (write(plain, bytes, size) != (ssize_t)size || gzwrite(gzip, bytes, (unsigned)size) != (int)size ||
        gzclose(gzip) != Z_OK)
        abort();
    const bool is_gzipped = size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
    if (describe(plain, AS_TEXT) != describe(packed, AS_JSON) && !is_gzipped)
        abort();
    return 0;
}
