/* The groups that processes joined, each knowing only its own ranks in them. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_ROSTERS_H
#define UTRACE_ANALYSIS_DIAGNOSE_ROSTERS_H

#include "decoder/analysis/diagnose/diagnose.h"
#include "decoder/analysis/diagnose/rank_set.h"
#include "decoder/analysis/diagnose/roles.h"

/* A process as one rank of the job. */
struct seat {
    const struct trace_process *process;
    uint32_t member; /* Within a group. */
    uint32_t rank;
};

typedef ARRAY_OF(struct seat) seat_list;

struct roster {
    const struct ut_membership *first;
    seat_list seats; /* By member. */
    bool is_the_job; /* Its members' numbers are their ranks. */
};

struct rosters {
    struct table list;
    struct table by_number;
    struct table by_name;
    uint32_t largest_size;
    bool renumbers; /* The job's ranks are those of the largest group, and not the processes' own. */
};

bool process_has_joined(const struct trace_process *process);

/* Gives `seats` each rank of each process, in no order. False for want of memory; release it in either case.
 */
bool rosters_read(struct rosters *rosters, const process_list *processes, seat_list *seats);
void rosters_release(struct rosters *rosters);

/* Once the size of the job is known. */
void rosters_finish(struct rosters *rosters, uint32_t rank_count);

/* Of the step's group, or null. */
const struct roster *rosters_find(const struct rosters *rosters, const struct step *step);

/* The member's rank in the job. For one that no dump tells, a number of its own from RANKS_MAX up. */
uint32_t roster_rank(const struct roster *roster, uint32_t member);

#endif
