/* Where the ring of a dead process went, once it has been turned into a dump. */
#ifndef UTRACE_READER_LIVE_RECOVERED_H
#define UTRACE_READER_LIVE_RECOVERED_H

#include "runtime/system/folders.h"

/* The newest such dump of that pid: by the ring folder's log, else by its name in the dump folder. */
bool recovered_find(const struct ut_folder *rings, uint32_t pid, char path[UT_FILE_PATH_SIZE]);

#endif
