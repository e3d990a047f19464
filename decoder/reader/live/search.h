/* Finds rings: in the ring folder, and through /proc in other folders, in memfds and in containers. */
#ifndef UTRACE_READER_LIVE_SEARCH_H
#define UTRACE_READER_LIVE_SEARCH_H

#include "decoder/reader/live/found_ring.h"
#include "decoder/support/diag.h"
#include "decoder/support/table.h"
#include "runtime/system/folders.h"

/* Within the ring folder, each `utrace run` has a folder of this name and six more characters. */
#define RUN_FOLDER_PREFIX "run-"

struct search {
    struct diag *diag;
    ARRAY_OF(struct found_ring *) rings; /* By pid and age, once a search is complete. */

    struct ut_folder folder;
    int folder_error;       /* An errno value. */
    struct table files;     /* From struct file_id to struct found_ring, which `rings` points to. */
    struct table folders;   /* The struct file_id of each that has been read. */
    struct table processes; /* From the pid of each that has been examined to an errno value. */
    bool is_exhaustive;
};

/* Reads the ring folder. */
void search_start(struct search *search, struct diag *diag);
void search_release(struct search *search);

/* Reads all other places, and chooses every ring. Returns how many there are. */
size_t search_choose_all(struct search *search);

/* Chooses the rings that search_start has found. */
void search_choose_folder(struct search *search);

/* Chooses the rings of a pid, or one ring file. False after an error that says where it looked. */
bool search_choose(struct search *search, const char *target);

/* Whether a word can be given to search_choose: it is a number, or looks like a path. */
bool search_is_target(const char *word);

/*
 * Narrows the choice to the one process that is meant: a live one before dead ones that had its pid. False,
 * after an error, if there are several.
 */
bool search_narrow_to_one_process(struct search *search);

/* Reports an error: `what`, and where it looked. */
void search_report_absence(const struct search *search, const char *what);

#endif
