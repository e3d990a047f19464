/* A function, its file and its line as `utrace pack` stores them: a 32-bit line, and two strings with NULs.
 */
#ifndef UTRACE_READER_SYMBOLS_PACKED_FRAMES_H
#define UTRACE_READER_SYMBOLS_PACKED_FRAMES_H

#include <string.h>

#include "decoder/reader/symbols/source_lines.h"

static inline size_t packed_frame_size(const struct source_frame *frame)
{
    return sizeof frame->line + strlen(frame->function) + strlen(frame->file) + 2;
}

/* Returns the end of what it wrote. */
static inline char *packed_frame_write(char *to, const struct source_frame *frame)
{
    to = mempcpy(to, &frame->line, sizeof frame->line);
    return stpcpy(stpcpy(to, frame->function) + 1, frame->file) + 1;
}

/* Returns the end of what it read, or null if the frame is not whole before `end`. */
static inline const char *packed_frame_read(const char *from, const char *end, struct source_frame *frame)
{
    if (end - from < (ptrdiff_t)sizeof frame->line)
        return NULL;
    memcpy(&frame->line, from, sizeof frame->line);
    frame->function = from + sizeof frame->line;
    const char *nul = memchr(frame->function, '\0', (size_t)(end - frame->function));
    if (!nul)
        return NULL;
    frame->file = nul + 1;
    nul = memchr(frame->file, '\0', (size_t)(end - frame->file));
    return nul ? nul + 1 : NULL;
}

#endif
