#include "decoder/reader/input/overwrite.h"

#include <string.h>
#include <unistd.h>

#include "decoder/reader/dumps/trace.h"
#include "decoder/reader/htrace/htrace.h"
#include "decoder/reader/perf/recording.h"
#include "decoder/support/files.h"

static bool is_among(const struct stat *file, char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct stat other;
        if (input_status(paths[i], &other) && other.st_dev == file->st_dev && other.st_ino == file->st_ino)
            return true;
    }
    return false;
}

static bool is_recording(const char *path)
{
    const struct file_start start = file_start_of(path);
    return trace_recognises(start.bytes, start.size) || perf_recognises(start.bytes, start.size) ||
           htrace_recognises(start.bytes, start.size);
}

bool output_spares(const char *output, char *const *inputs, size_t count, struct diag *diag)
{
    const bool is_stdout = !output || strcmp(output, "-") == 0;
    struct stat target;
    if ((is_stdout ? fstat(STDOUT_FILENO, &target) : stat(output, &target)) != 0 || !S_ISREG(target.st_mode))
        return true;
    if (is_among(&target, inputs, count))
        return diag_error(diag, "%s: the output is also an input", is_stdout ? "stdout" : output);
    /* A folder or a core file may lead to it without naming it. */
    if (!is_stdout && is_recording(output))
        return diag_error(diag, "%s: the output would overwrite a recording", output);
    return true;
}
