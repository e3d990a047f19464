/* Gives each kept record of a dump its place in its lane, where the lane's cursor finds it. */
#ifndef UTRACE_READER_DUMPS_KEPT_RECORDS_H
#define UTRACE_READER_DUMPS_KEPT_RECORDS_H

#include "decoder/reader/dumps/trace_index.h"

/* Notes the body of an entry in the draft. False if it is malformed. */
bool kept_take_entry(struct trace *trace, struct dump_draft *draft, const uint8_t *body, uint32_t size);

/* Finds the lane of that description, and makes it if no dump has had it. */
typedef struct trace_lane *lane_finder(struct trace *trace, struct trace_process *process,
                                       const struct ut_lane_info *info);

/* Once the dump's lanes are joined. These two are false for want of memory. */
bool kept_join(struct trace *trace, struct trace_dump *dump, const struct dump_draft *draft,
               lane_finder *find);

/* Once the process has all its dumps: sorts the records, and finds which have been released since. */
bool kept_settle(struct trace_process *process);

void kept_free(struct trace_lane *lane);

#endif
