/* What the reader and the streams of libutrace-reader share. */
#ifndef UTRACE_LIBRARY_READER_H
#define UTRACE_LIBRARY_READER_H

#include <utrace_reader.h>

#include "decoder/export/common/table_rows.h"
#include "decoder/reader/input/input.h"

/* The messages of one call or one stream. */
struct messenger {
    struct diag diag;
    UtraceReader *reader;
    char *error; /* The first. */
};

struct UtraceReader {
    _Atomic size_t users; /* Its opener, and each stream. */
    UtraceListener *listener;
    void *context;
    struct messenger opening;
    struct table words; /* The copies that the options point to. */
    struct read_options options;
    bool shows_sites;
    struct input *input;
    struct tables *tables;

    pthread_mutex_t told_lock;
    struct table told;
    _Atomic bool is_damaged;

    pthread_mutex_t survey_lock;
    bool is_surveyed;
};

void messenger_start(struct messenger *messenger, UtraceReader *reader);

#endif
