/*
 * The cap on the dump folder. Thousands of ranks may share that folder and all dump at once, so a process
 * looks into it at most once a minute. Takes no lock, and is async-signal-safe.
 */
#ifndef UTRACE_RUNTIME_DUMP_FOLDER_CAP_H
#define UTRACE_RUNTIME_DUMP_FOLDER_CAP_H

#include "runtime/system/folders.h"
#include "runtime/system/sys.h"

/* True only on an exact count, of a folder that no other process has changed since. */
bool ut_folder_cap_is_reached(const struct ut_folder *folder, struct ut_listing *scratch);

/* Counts a dump that this process has added or, with negative numbers, removed. */
void ut_folder_cap_note(const struct ut_folder *folder, int64_t dumps, int64_t bytes);

#endif
