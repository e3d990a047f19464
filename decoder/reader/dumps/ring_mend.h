/*
 * A stray write over a ring's header and tables need not cost its records: lanes, segments and the catalog
 * describe themselves, and the file's name has the rest.
 */
#ifndef UTRACE_READER_DUMPS_RING_MEND_H
#define UTRACE_READER_DUMPS_RING_MEND_H

#include "runtime/snapshot/ring_view.h"

/*
 * Maps the file privately, with a header and tables made from what is found in it. The identity then fails
 * its checksum, so that dumps of it count as damaged. False if no lane has a record. Unmap `view->size`
 * bytes.
 */
bool ring_mend(struct ut_ring_view *view, int fd, const char *path, bool *has_lost_clock);

#endif
