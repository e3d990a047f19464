/* Turns the addresses of a perf recording into a profile's frames and contexts, through caches of fixed size.
 */
#ifndef UTRACE_ANALYSIS_PROFILE_PERF_FRAMES_H
#define UTRACE_ANALYSIS_PROFILE_PERF_FRAMES_H

#include "decoder/analysis/profile/profile.h"
#include "decoder/reader/perf/symbols.h"

/* A thread for as long as its name and maps stay the same. */
struct perf_thread {
    bool is_filled;
    uint32_t pid;
    uint32_t tid;
    uint32_t comm; /* A text. */
    uint32_t context;
    struct perf_view view;
};

struct perf_frames;

/* Null for want of memory. */
struct perf_frames *perf_frames_create(const struct perf_recording *recording, struct perf_symbols *symbols,
                                       struct profile *profile);
void perf_frames_free(struct perf_frames *frames);

/* Valid until the next call. */
const struct perf_thread *perf_frames_thread(struct perf_frames *frames, uint32_t pid, uint32_t tid,
                                             uint64_t moment);

/* Returns the frame, and sets where its function starts in the process. `comm` names an address with no map.
 */
uint32_t perf_frames_find(struct perf_frames *frames, const struct perf_view *view, uint32_t comm,
                          enum perf_side side, uint64_t address, uint64_t *entry);

/* With --inline: the functions inlined at an address, as frames, innermost first. Valid until the next call.
 */
const uint32_t *perf_frames_inlined(struct perf_frames *frames, const struct perf_view *view, uint32_t comm,
                                    enum perf_side side, uint64_t address, uint32_t *count);

/* Numbers the recording's files and embedded symbols in the order that the exports promise. */
void perf_frames_add_files(struct perf_frames *frames);

#endif
