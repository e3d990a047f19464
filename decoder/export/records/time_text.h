/* Times as text. What stays the same within a second is made once. */
#ifndef UTRACE_EXPORT_RECORDS_TIME_TEXT_H
#define UTRACE_EXPORT_RECORDS_TIME_TEXT_H

#include "decoder/export/common/digits.h"
#include "decoder/export/records/record_printer.h"

enum {
    TIME_ROOM = 64,
    NS_PER_SECOND = 1000000000,
};

/* Set the first two members and zero the rest. */
struct time_text {
    enum time_style style;
    int64_t origin_ns;
    uint64_t second_ns;
    uint64_t lasts_ns; /* How long the texts below hold from `second_ns` on. */
    size_t date_size;
    size_t seconds_size;
    char date[32];
    char seconds[32];
};

void time_text_move(struct time_text *text, int64_t time_ns);
char *put_relative_time(char *to, int64_t ns);

/* `prefix` is read after the move, so it is passed by address. */
ALWAYS_INLINE char *put_within_second(char *to, struct time_text *text, int64_t time_ns, const char *prefix,
                                      const size_t *prefix_size)
{
    if ((uint64_t)time_ns - text->second_ns >= text->lasts_ns)
        time_text_move(text, time_ns);
    memcpy(to, prefix, sizeof text->date);
    return fast_nanoseconds(to + *prefix_size, (uint32_t)((uint64_t)time_ns - text->second_ns));
}

/* Both write at most TIME_ROOM bytes. */
ALWAYS_INLINE char *put_time(char *to, struct time_text *text, int64_t time_ns)
{
    if (text->style == TIME_STYLE_RELATIVE)
        return put_relative_time(to, time_ns - text->origin_ns);
    return put_within_second(to, text, time_ns, text->date, &text->date_size);
}

ALWAYS_INLINE char *put_unix_ns(char *to, struct time_text *text, int64_t time_ns)
{
    if (time_ns < NS_PER_SECOND)
        return put_signed(to, time_ns);
    return put_within_second(to, text, time_ns, text->seconds, &text->seconds_size);
}

#endif
