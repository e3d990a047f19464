/* Which records the user has asked for. */
#ifndef UTRACE_READER_QUERY_FILTER_H
#define UTRACE_READER_QUERY_FILTER_H

#include "decoder/reader/dumps/trace.h"
#include "decoder/reader/query/time_bound.h"

/* Each owns its strings. An empty set takes everything. */
typedef ARRAY_OF(char *) name_set;

struct id_range {
    uint64_t first;
    uint64_t last;
};

typedef ARRAY_OF(struct id_range) id_set;

/* Zeroed, it takes every record. It owns all but the texts of its conditions. */
struct filter {
    name_set objects;
    name_set structs;
    id_set pids;
    id_set tids; /* A thread is taken by its id or by its name. */
    name_set thread_names;
    id_set ranks;
    struct time_bound since;
    struct time_bound until;
    word_list conditions;
    bool has_last;
    uint64_t last;
    bool last_is_per_thread;
};

void filter_release(struct filter *filter);

/* By --pid and --rank. */
bool filter_takes_process(const struct filter *filter, const struct trace_process *process);

/* By --object and --tid. A shared lane may hold records of any thread. */
bool filter_takes_lane(const struct filter *filter, const struct ut_lane_info *lane);

/* By --tid. */
bool filter_takes_thread(const struct filter *filter, uint32_t tid, const char *name);

/* Whether only a look at each record can tell what the filter takes of a lane that it takes. */
bool filter_looks_at_records(const struct filter *filter);

/* Adds the names between commas, less blanks and repeats. `\,` is a comma. False for want of memory. */
bool name_set_add(name_set *set, const char *list);
bool name_set_add_one(name_set *set, const char *name);
void name_set_release(name_set *set);

/* A member is a name or a glob. */
bool name_matches(const char *member, const char *name);
bool name_set_takes(const name_set *set, const char *name);

/* Adds a list such as "0-3,7". False if it is malformed, or for want of memory. */
bool id_set_add(id_set *set, const char *list);
bool id_set_takes(const id_set *set, uint64_t id);

#endif
