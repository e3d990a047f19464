/* A use of most of the API that goes on whatever fails, and writes down how each call went. */
#ifndef UTRACE_TESTS_GUEST_OUTCOME_H
#define UTRACE_TESTS_GUEST_OUTCOME_H

#include "tests/guest/mark.h"

enum {
    OUTCOME_SIZE = 8192
};

struct outcome {
    char *text; /* A line for each call: its name, then "ok" or the library's reason. */
    TraHandle object;
    TraEventHandle event;
};

void outcome_note(struct outcome *outcome, const char *call, bool succeeded);
void outcome_create(struct outcome *outcome);
void outcome_record_and_report(struct outcome *outcome, uint64_t writer);

#endif
