/* usage: decode_input MILLIONS. Records that many million records in 32 lanes, which take turns. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/task_record.h"

enum {
    LANES = 32,
    MILLION = 1000000,
    /* Small rings and many dumps, so that a container's 64 MB of /dev/shm will do. */
    RECORDS_PER_DUMP = MILLION / 2,
};

int main(int argc, char **argv)
{
    const uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) * MILLION : 0;
    TraHandle objects[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        objects[lane] = task_record_create_object("queue", RECORDS_PER_DUMP / LANES);
    for (uint64_t id = 0; id < count;) {
        const struct task_record record = task_record_make(id);
        if (UtraceSubmit(objects[id % LANES], &record, sizeof record) != TRACE_SUCCESS ||
            (++id % RECORDS_PER_DUMP == 0 && UtraceSave(TRACER_TYPE_SCHEDULE, false) != TRACE_SUCCESS)) {
            fprintf(stderr, "%s\n", UtraceLastError());
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
