/* Where dumps and ring files go, and what they are called. Shared by the runtime and the live commands. */
#ifndef UTRACE_RUNTIME_FOLDERS_H
#define UTRACE_RUNTIME_FOLDERS_H

#include <stdbool.h>

#include "schema/dump_format.h"

/* In the ring folder: a line for each ring that a starting process turned into a dump. PID, tab, path. */
#define UT_RECOVERY_LOG ".recovered"

enum {
    UT_FOLDER_PATH_SIZE = 3072,
    UT_DUMP_NAME_SIZE = 160,
    UT_FILE_PATH_SIZE = UT_FOLDER_PATH_SIZE + UT_DUMP_NAME_SIZE,
};

struct ut_folder {
    char path[UT_FOLDER_PATH_SIZE]; /* Absolute. Empty if the setting was too long. */
    bool is_default;                /* Then it is used only if it is the user's own, and no symlink. */
    const char *common_parent;      /* Of a folder that is named after its user; else null. */
};

/* From the environment, which set-uid programs ignore. */
void ut_folder_for_rings(struct ut_folder *folder);

/* Whatever the environment says. Async-signal-safe. */
void ut_folder_default_for_rings(struct ut_folder *folder);

/* `fallback` serves when `folder` cannot be opened. Its path is empty if UTRACE_DIR names the folder. */
void ut_folder_for_dumps(struct ut_folder *folder, struct ut_folder *fallback);

/* Copies the folder, renamed if it is named after a user. Async-signal-safe. */
void ut_folder_for_present_user(struct ut_folder *folder, const struct ut_folder *original);

/*
 * A descriptor of the folder, or a negative errno: -EPERM for a default folder that is not the user's own.
 * With `create`, missing folders are made private to the user. Async-signal-safe.
 */
int ut_folder_open(const struct ut_folder *folder, bool create);

/* Makes and checks the folder in the same way, with no descriptor. Returns 0 or a negative errno. */
int ut_folder_prepare(const struct ut_folder *folder, char scratch[UT_FOLDER_PATH_SIZE]);

/* Copies what fits of `name`, with _ for each byte that could trouble a path or a shell. */
void ut_safe_name(char *safe, size_t size, const char *name);

/* TIME-HOST-PID-CAUSE-ID.utrace, in characters that are safe in any path. Async-signal-safe. */
void ut_dump_name(char name[UT_DUMP_NAME_SIZE], const struct ut_process *process,
                  const struct ut_cause *cause, uint64_t dump_id);

#endif
