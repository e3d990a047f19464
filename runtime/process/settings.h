/* The UTRACE_* variables, read once. Set-uid programs ignore them. */
#ifndef UTRACE_RUNTIME_PROCESS_SETTINGS_H
#define UTRACE_RUNTIME_PROCESS_SETTINGS_H

#include <sys/types.h>

#include "runtime/system/folders.h"
#include "schema/ring_format.h"

enum ut_keep {
    UT_KEEP_ON_FAILURE,
    UT_KEEP_ALWAYS,
    UT_KEEP_NEVER,
};

struct ut_settings {
    bool loaded;
    bool log;
    bool crash_handler;
    bool numa;
    enum ut_keep keep;
    uint64_t budget;
    char rules[UT_RULES_SIZE]; /* Those that a new ring starts with. */
};

/* A host that gives up root has one set for each user that it becomes. None is ever freed. */
struct ut_user_folders {
    uid_t uid;
    struct ut_user_folders *next;
    struct ut_folder rings;
    struct ut_folder dumps;
    struct ut_folder fallback_dumps;
};

extern struct ut_settings ut_settings;

void ut_settings_load(void);

/* Those of the present effective user. Async-signal-safe. */
const struct ut_user_folders *ut_settings_folders(void);

/* Works before ut_settings_load too. */
bool ut_settings_log(void);

#endif
