#include "decoder/outputs/records/time_text.h"

#include <time.h>

static char *put_relative(char *to, int64_t ns)
{
    const uint64_t magnitude = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    if (ns < 0)
        *to++ = '-';
    to = put_unsigned(to, magnitude / NS_PER_SECOND);
    *to++ = '.';
    return put_padded(to, magnitude % NS_PER_SECOND, 9);
}

static void set_second(struct time_text *text, time_t second)
{
    struct tm parts = {0};
    (text->style == TIME_UTC ? gmtime_r : localtime_r)(&second, &parts);
    text->date_size = strftime(text->date, sizeof text->date, "%Y-%m-%d %H:%M:%S.", &parts);
    text->second_ns = second * NS_PER_SECOND;
}

char *put_time(char *to, struct time_text *text, int64_t time_ns)
{
    if (text->style == TIME_RELATIVE)
        return put_relative(to, time_ns - text->origin_ns);
    if (text->date_size == 0 || (uint64_t)(time_ns - text->second_ns) >= NS_PER_SECOND)
        set_second(text, time_ns / NS_PER_SECOND);
    memcpy(to, text->date, sizeof text->date);
    return put_padded(to + text->date_size, (uint64_t)(time_ns - text->second_ns), 9);
}
