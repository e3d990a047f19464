/* Switches objects and categories in a live ring, and leaves a rule there for those that are made later. */
#ifndef UTRACE_READER_LIVE_SWITCHES_H
#define UTRACE_READER_LIVE_SWITCHES_H

#include "decoder/reader/dumps/ring_file.h"
#include "decoder/support/array.h"
#include "decoder/support/output.h"

enum {
    SWITCH_GLOB_SIZE = 256
};

struct switch_glob {
    char text[SWITCH_GLOB_SIZE];
    bool has_matched;
};

struct switch_request {
    bool on;
    ARRAY_OF(struct switch_glob) globs;
};

/* Adds globs that are separated by commas. Returns null, or why they are refused. */
const char *switch_request_add(struct switch_request *request, const char *globs);

/* Makes the rules switch what the glob matches, and decide all else as before. False if they would not fit.
 */
bool switch_rules_amend(char rules[UT_RULES_SIZE], const char *glob, bool on);

/* Prints a line for each object and category that matches. Returns null, or why nothing was changed. */
const char *switch_ring(struct ring_file *ring, struct switch_request *request, struct output *output);

#endif
