/* Dumps ten default lanes that have taken turns to record 1,000 records each. */
#include <stdlib.h>

#include "tests/bench/task_record.h"

enum {
    LANES = 10,
    RECORDS = 1000 * LANES,
};

int main(void)
{
    TraHandle objects[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        objects[lane] = task_record_create_object("queue", 0);
    for (uint64_t id = 0; id < RECORDS; id++) {
        const struct task_record record = task_record_make(id);
        UtraceSubmit(objects[id % LANES], &record, sizeof record);
    }
    return UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
