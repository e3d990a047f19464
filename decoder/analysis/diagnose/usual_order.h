/* Whether a rank on a cycle keeps to the order in which it used to issue operations. */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_USUAL_ORDER_H
#define UTRACE_ANALYSIS_DIAGNOSE_USUAL_ORDER_H

#include "decoder/analysis/diagnose/waits.h"

enum habit {
    HABIT_NONE, /* It has not been this way before. */
    HABIT_LOST, /* The records that could tell are. */
    HABIT_KEPT,
    HABIT_BROKEN, /* It never before put so many operations of the one strand ahead of the other. */
    HABITS,
};

/* The rank waits in `own`, which it put ahead of `needed`. Reads it again. False after an error. */
bool habit_find(struct ledger *ledger, uint32_t rank, const struct wait *own, const struct wait *needed,
                enum habit *habit);

#endif
