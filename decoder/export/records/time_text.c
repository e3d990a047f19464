#include "decoder/export/records/time_text.h"

#include <time.h>

char *put_relative_time(char *to, int64_t ns)
{
    const uint64_t magnitude = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    if (ns < 0)
        *to++ = '-';
    to = fast_unsigned(to, magnitude / NS_PER_SECOND);
    *to++ = '.';
    return fast_nanoseconds(to, (uint32_t)(magnitude % NS_PER_SECOND));
}

void time_text_move(struct time_text *text, int64_t time_ns)
{
    const time_t second = time_ns / NS_PER_SECOND;
    struct tm parts = {0};
    (text->style == TIME_STYLE_LOCAL ? localtime_r : gmtime_r)(&second, &parts);
    text->date_size = strftime(text->date, sizeof text->date, "%Y-%m-%d %H:%M:%S.", &parts);
    text->seconds_size = (size_t)(put_signed(text->seconds, second) - text->seconds);
    text->second_ns = (uint64_t)second * NS_PER_SECOND;
    text->lasts_ns = NS_PER_SECOND;
}
