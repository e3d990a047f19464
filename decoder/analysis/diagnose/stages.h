/*
 * The stages that lead from the ledger to the causes, in the order in which they run. Each has a file of its
 * own, and is false after an error.
 */
#ifndef UTRACE_ANALYSIS_DIAGNOSE_STAGES_H
#define UTRACE_ANALYSIS_DIAGNOSE_STAGES_H

#include "decoder/analysis/diagnose/waits.h"

/* Tells a rank that is behind from one whose dump is merely older than the others', which `is_early`. */
bool early_dumps_mark(struct ledger *ledger);

/* Tells the ranks that died first from those that were then killed, or gave up. */
bool deaths_order(struct job *job);

/* Lists the waits with their verdicts. Release them in either case. */
bool waits_find(struct waits *waits, struct ledger *ledger);

/*
 * Sorts the ranks of each mismatch into camps, and blames the smaller ones. Then makes a mismatch of each
 * collective in which a member sends another size than its peer expects.
 */
bool mismatches_blame(struct waits *waits);

/* Joins each wait to those that hold up the ranks which it needs, and blames those that nothing holds up. */
bool links_find(struct waits *waits);

/* Looks for a suspect in the operations that all members have issued. */
bool stuck_blame(struct waits *waits);

/* Follows the waits to their roots, and finds the deadlocks. */
bool causes_find(struct waits *waits);

/* After deaths_order: whether the rank kept its usual pace until another died, and has since been ended. */
bool was_cut_short(const struct job *job, uint32_t rank);

/*
 * Where all died alike: the rank whose signs of life in the strand's unfinished operation end long before
 * those of all the others, or NO_PEER.
 */
uint32_t deaths_first_in(const struct job *job, const struct strand *strand);

#endif
