/* What the dumps of one process say about its end. The filter changes no conclusion. */
#ifndef UTRACE_ANALYSIS_EXPLAIN_FINDINGS_H
#define UTRACE_ANALYSIS_EXPLAIN_FINDINGS_H

#include "decoder/analysis/diagnose/last_records.h"
#include "decoder/analysis/explain/explain.h"
#include "decoder/reader/query/record_view.h"
#include "decoder/reader/query/selection.h"
#include "decoder/reader/symbols/stacks.h"
#include "decoder/reader/timeline/spans.h"

enum {
    LAST_RECORDS = 3 /* Of each thread. */
};

/* What the findings of all processes share. */
struct inquiry {
    struct trace *trace;
    const struct explain_options *options;
    struct spans *spans;
    struct selection *selection;
    struct call_sites *sites;
    struct record_types types;
    struct record_view view;
};

/* From the most telling to the least. */
enum ending_kind {
    ENDING_CRASHED,
    ENDING_REPORTED, /* It was alive, and reported an event. */
    ENDING_FAILED,   /* exit() with a status other than 0. */
    ENDING_VANISHED, /* Killed, or gone by _exit, exec or a crash that no handler saw. */
    ENDING_STOPPED,
    ENDING_ALIVE,
    ENDING_UNKNOWN,
    ENDING_SUCCEEDED,
};

struct ending {
    enum ending_kind kind;
    const struct trace_dump *dump;   /* The newest. */
    const struct trace_dump *crash;  /* The one whose status has the fault to explain, or null. */
    const struct trace_dump *report; /* The newest that an event asked for, or null. */
    int64_t time_ns;
};

struct thread_facts {
    uint32_t tid;
    char name[UT_THREAD_NAME_SIZE + 1];
    bool has_exited;
    bool is_shown;
    bool is_in_deadlock;
    uint32_t reached_from;             /* In the search for a deadlock: the place of a thread, plus one. */
    const struct ut_thread_note *note; /* Or null. */
    struct saved_stack stack;          /* Its process is null if there is none. */
    int64_t last_ns;                   /* 0 if it has no record. */
    struct recent_records last;
    /* What it waits for, if another thread holds that. The spans are null where only /proc told of it. */
    uint32_t holder;
    const struct span *waiting;
    const struct span *holding;
};

struct span_tally {
    const struct span_kind *kind;
    uint64_t open;
    uint64_t unknown;
    uint64_t closed;
    int64_t last_begin_ns; /* These two are of the closed. */
    int64_t longest_ns;
};

enum address_source {
    ADDRESS_NONE,
    ADDRESS_GIVEN,
    ADDRESS_OF_SIGNAL,
    ADDRESS_OF_RECORD,
};

enum address_verdict {
    ADDRESS_UNKNOWN,
    ADDRESS_NULL,
    ADDRESS_STACK_OVERFLOW,
    ADDRESS_IN_USE,
    ADDRESS_FREED,
    ADDRESS_PAST_END,
    ADDRESS_BEFORE_START,
};

typedef ARRAY_OF(struct span *) span_list;

struct address_facts {
    enum address_source source;
    uint64_t value;
    int64_t time_ns;
    struct record *fault; /* For ADDRESS_OF_RECORD. */
    span_list holders;    /* Of each kind: those that hold it, else the last that did. The likeliest first. */
    struct span *below;   /* The nearest that were in use, if they are near. */
    struct span *above;
    enum address_verdict verdict;
    const struct span *subject; /* What the verdict is about, or null. */
    struct span *user; /* Work that refers to the subject, and was open when that ended or at the fault. */
    struct recent_records mentions;
};

/* Something that the dumps cannot show. */
struct blind_spot {
    const char *kind;
    char *text; /* It holds recorded text. */
};

struct findings {
    struct inquiry *inquiry;
    const struct trace_process *process;
    struct ending ending;
    struct unwound_stack frames;             /* Of the crash; or empty. */
    ARRAY_OF(struct thread_facts *) threads; /* The longest silent first. */
    struct table threads_by_id;
    span_list open;                   /* By kind, the oldest first. */
    struct span_tally *tallies;       /* By kind. */
    const struct span *overdue;       /* The open work that is likeliest to be stuck, or null. */
    ARRAY_OF(struct record *) slices; /* The begins of those that had not ended, the oldest first. */
    struct address_facts address;
    ARRAY_OF(struct blind_spot) blind_spots;
};

/* Reads no record. */
struct ending ending_of(const struct trace_process *process);
const char *ending_word(enum ending_kind kind);

/* False after an error. Release the findings in either case. */
bool findings_gather(struct findings *findings, struct inquiry *inquiry, const struct trace_process *process);
void findings_release(struct findings *findings);

/* Its steps, each in a file of its own. They are false for want of memory. */
bool threads_gather(struct findings *findings);
bool threads_note_record(struct findings *findings, const struct record *record);
void threads_conclude(struct findings *findings);
bool address_note_record(struct findings *findings, const struct record *record);
void address_choose(struct findings *findings);
bool address_note_span(struct findings *findings, const struct span *span);
bool address_conclude(struct findings *findings);
void blind_spots_gather(struct findings *findings); /* It reports want of memory itself. */

static inline struct thread_facts *findings_thread(const struct findings *findings, uint32_t tid)
{
    return table_get(&findings->threads_by_id, &tid, sizeof tid);
}

static inline bool findings_show(const struct findings *findings, const struct record *record)
{
    return selection_takes(findings->inquiry->selection, record);
}

/* As are PyTorch's dumps, which do not say what process they are of. */
static inline bool process_is_imported(const struct trace_process *process)
{
    return process->identity.pid == 0 && process->rank != TRACE_NO_RANK;
}

static inline bool span_is_memory(const struct span *span)
{
    return span->kind->declared.address[0] != '\0';
}

/* Whether its end is known to have come by then. */
static inline bool span_had_ended(const struct span *span, int64_t time_ns)
{
    return span->pair.end.lane && span->pair.end_ns <= time_ns;
}

/* Opens inquiry->view on the record. Null for want of memory. */
const struct record_type *inquiry_view(struct inquiry *inquiry, const struct record *record);

#endif
