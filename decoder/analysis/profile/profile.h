/*
 * The engine: samples of one or two inputs, summed by event, context and call stack. Texts, files, functions,
 * frames and contexts are numbered as they are met, so memory grows with what is distinct and not with
 * samples. A want of memory sets `failed` and gives the number 0, which must then not be looked up.
 */
#ifndef UTRACE_ANALYSIS_PROFILE_PROFILE_H
#define UTRACE_ANALYSIS_PROFILE_PROFILE_H

#include "decoder/analysis/profile/options.h"
#include "decoder/support/output.h"

/* Holds every 64-bit sum exactly, and a float field's fractions too. Table values are aligned to 8. */
typedef long double amount __attribute__((aligned(8)));

enum {
    SIDES = 2, /* The input, and the one that it is compared with. */
    STACK_DEPTH_MAX = 4096,
};

#define CONTEXT_REJECTED UINT32_MAX

struct tally {
    amount weight[SIDES];
    uint64_t samples[SIDES];
    uint64_t duration[SIDES]; /* Of slices: the sum of their durations, and the longest. */
    uint64_t longest[SIDES];
};

enum frame_naming {
    FRAME_NAMED,
    FRAME_UNNAMED,  /* No symbol covers it. */
    FRAME_UNMAPPED, /* No file does, and its thread's name stands in for one. */
};

struct function {
    uint32_t file;
    uint32_t name; /* A text. */
};

struct frame {
    uint64_t start; /* Of the function, in its file. */
    uint32_t function;
    enum frame_naming naming;
};

struct sample {
    uint32_t event;
    uint32_t context; /* Or CONTEXT_REJECTED. */
    uint32_t tid;
    uint32_t depth; /* At least 1. */
    uint64_t time;
    amount weight;
    uint64_t duration;       /* Of a slice, with the slices inside it. */
    const uint32_t *frames;  /* Innermost first. For a branch: its target and its source. */
    const uint64_t *entries; /* Where each frame's function starts in the process. Null for a branch. */
};

/* All samples of one event, context and call stack. */
struct stack {
    uint32_t event;
    uint32_t context;
    const uint32_t
        *values; /* Texts, by sort key, with 0 for the keys of frames. In an export: pid and tid. */
    const uint32_t *frames;
    uint32_t depth;
    const struct tally *tally;
};

struct thread_name {
    uint32_t pid;
    uint32_t name; /* A text. */
};

struct profile {
    const struct report_options *options;
    bool failed;
    struct table texts;     /* The value is the text made safe for a terminal. */
    struct table escaped;   /* Holds those safe forms that differ. */
    struct table files;     /* The key is a text. */
    struct table functions; /* The key is a struct function. */
    struct table frames;    /* The key is a struct frame. */
    struct table contexts;
    struct table stacks;
    struct table threads; /* struct thread_name, by tid. */
    uint32_t key[2 + STACK_DEPTH_MAX];
};

/* `profile` is zeroed. Its text 0 is "". */
void profile_start(struct profile *profile, const struct report_options *options);
void profile_release(struct profile *profile);

uint32_t profile_add_text(struct profile *profile, const char *text, size_t size);
uint32_t profile_add_string(struct profile *profile, const char *string);
uint32_t profile_add_formatted(struct profile *profile, const char *format, ...) DIAG_FORMAT;
uint32_t profile_add_file(struct profile *profile, const char *path);

uint32_t profile_add_named_frame(struct profile *profile, const char *path, const char *name, uint64_t start);
uint32_t profile_add_unnamed_frame(struct profile *profile, const char *path, uint64_t file_address);
uint32_t profile_add_unmapped_frame(struct profile *profile, uint32_t comm, uint64_t address);

/* `named` has a text for each kind of key but the frames', and `fields` one at each field's place among the
 * keys. */
uint32_t profile_add_context(struct profile *profile, const uint32_t named[NAMED_KEYS],
                             const uint32_t *fields);

void profile_add_sample(struct profile *profile, const struct sample *sample, uint32_t event, unsigned side);
void profile_add_thread(struct profile *profile, uint32_t pid, uint32_t tid, const char *name);

const char *profile_text(const struct profile *profile, uint32_t text);
const char *profile_safe_text(const struct profile *profile, uint32_t text);
uint32_t profile_file_path(const struct profile *profile, uint32_t file); /* A text. */
const struct frame *profile_frame(const struct profile *profile, uint32_t frame);
const struct function *profile_function(const struct profile *profile, uint32_t function);
const struct function *profile_frame_function(const struct profile *profile, uint32_t frame);
const char *profile_frame_name(const struct profile *profile, uint32_t frame); /* Its safe text. */
struct stack profile_stack(const struct profile *profile, uint32_t number);

/* Which frame the sample counts for: the innermost, unless that is a stub of the ArkTS runtime. */
uint32_t profile_sampled_index(const struct profile *profile, const uint32_t *frames, uint32_t depth);

/* Fills in the stack's value for each sort key. False if a filter on frames rejects it. */
bool profile_stack_values(const struct profile *profile, const struct stack *stack,
                          uint32_t values[KEYS_MAX]);

void tally_add(struct tally *sum, const struct tally *more);

/* In 32-bit floats at each step, as hiperf computes it. 0 of nothing is 0. */
float percent_of(amount part, amount whole);

enum {
    AMOUNT_TEXT_SIZE = 48
};

/* A whole number if it is one; else with up to six decimals. Returns the length. */
int amount_format(char text[AMOUNT_TEXT_SIZE], amount value);
void output_amount(struct output *output, amount value);

#endif
