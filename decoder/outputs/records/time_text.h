/* Times as text. What stays the same within a second is made once. */
#ifndef UTRACE_OUTPUTS_TIME_TEXT_H
#define UTRACE_OUTPUTS_TIME_TEXT_H

#include "decoder/outputs/record_printer.h"

enum {
    TIME_ROOM = 64,
    NS_PER_SECOND = 1000000000,
};

/* Set the first two members and zero the rest. */
struct time_text {
    enum time_style style;
    int64_t origin_ns;
    int64_t second_ns;
    size_t date_size;
    char date[32];
};

/* Writes at most TIME_ROOM bytes. */
char *put_time(char *to, struct time_text *text, int64_t time_ns);

#endif
