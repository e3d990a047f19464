/* Turns the oldest ring files of dead processes into dumps. It waits for the disk, so no submit may call it.
 */
#ifndef UTRACE_RUNTIME_DUMP_DEAD_RINGS_H
#define UTRACE_RUNTIME_DUMP_DEAD_RINGS_H

/* As the runtime starts. */
void ut_dead_rings_recover(void);

/* In the parent, now and then: its children make their rings in a submit, and leave this to it. */
void ut_dead_rings_after_fork(void);

#endif
