/* What one `utrace run` has of its job: a ring folder of its own, and the dumps that it makes and gathers. */
#ifndef UTRACE_ANALYSIS_RUN_EVIDENCE_H
#define UTRACE_ANALYSIS_RUN_EVIDENCE_H

#include "decoder/support/array.h"
#include "decoder/support/diag.h"
#include "runtime/system/folders.h"

struct evidence {
    struct diag *diag;
    const char *folder; /* That of -o, absolute; or null for one in the dump folder. */
    bool had_folder;
    bool user_keeps_rings;
    bool user_handles_crashes;
    int64_t started_ns;
    struct ut_folder all_rings;
    char rings[UT_FOLDER_PATH_SIZE + 16];
    int rings_fd; /* Locked for as long as the run looks after them. */

    bool is_saved; /* The last dumps have all that the rings had. */
    char dumped_to[UT_FILE_PATH_SIZE];
    ARRAY_OF(char *) dumps;  /* Their paths, which last until the watcher exits. */
    size_t precaution_count; /* If that is all of them, a success removes them. */
};

/* Makes the ring folder, and sets the variables that send the job's rings there. False after a warning. */
bool evidence_open(struct evidence *evidence, const char *folder, struct diag *diag);

/* Hands the rings of runs that were killed over to the ring folder, where their number is bounded. */
void evidence_adopt_orphans(const struct evidence *evidence);

/* Dumps each ring, and brings in the dumps that its process wrote. */
void evidence_dump(struct evidence *evidence);

/*
 * Call it when a ring file has been closed. If that was the death of a rank, the launcher is about to end the
 * others, after which nothing tells who died first. So this dumps it, and them while they live, and returns
 * true.
 */
bool evidence_note_closing(struct evidence *evidence, const char *name);

/* Says where the dumps are, after `event`, and prints the page of `utrace explain` on stderr. */
void evidence_explain(const struct evidence *evidence, const char *event);

/* Removes the rings, and after a success the dumps that only the run's settings caused. */
void evidence_close(struct evidence *evidence, bool has_succeeded);

#endif
