/* usage: many_lanes_input LANES RECORDS. Dumps default lanes that have taken turns to record so many each. */
#include <stdlib.h>

#include "tests/bench/task_record.h"

enum {
    LANES_MAX = 10
};

int main(int argc, char **argv)
{
    const size_t lanes = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
    if (lanes == 0 || lanes > LANES_MAX)
        return EXIT_FAILURE;
    const uint64_t records = lanes * strtoul(argv[2], NULL, 10);
    TraHandle objects[LANES_MAX];
    for (size_t lane = 0; lane < lanes; lane++)
        objects[lane] = task_record_create_object("queue", 0);
    for (uint64_t id = 0; id < records; id++) {
        const struct task_record record = task_record_make(id);
        UtraceSubmit(objects[id % lanes], &record, sizeof record);
    }
    return UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE;
}
