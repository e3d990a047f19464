/* For tests that record through the API and read the result back in the same process. */
#ifndef UTRACE_TESTS_RECORDING_H
#define UTRACE_TESTS_RECORDING_H

#include <utrace.h>

#include "decoder/reader/query/merge.h"
#include "tests/support/suite.h"

/* Each of these requires a whole dump. The trace is valid until the next call of any of them in this thread.
 */
struct trace *read_path(const char *path);
struct trace *read_last_dump(void);
struct trace *report_and_read(TraHandle object);
void forget_trace(void);

struct merge *merge_all(struct trace *trace);
uint64_t count_records(struct trace *trace, const char *object);

/* Both look in the folders that suite_run sets up. */
const char *own_ring_file(void);
size_t count_dumps(void);

void run_in_thread(void *(*work)(void *), void *argument);

#endif
