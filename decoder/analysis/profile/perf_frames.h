/* Turns the samples of a perf recording into a profile's frames and contexts, through caches of fixed size.
 */
#ifndef UTRACE_ANALYSIS_PROFILE_PERF_FRAMES_H
#define UTRACE_ANALYSIS_PROFILE_PERF_FRAMES_H

#include "decoder/analysis/profile/profile.h"
#include "decoder/reader/perf/tasks.h"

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

/* Null after an error. For an export it numbers the files and embedded symbols in the order promised. */
struct perf_frames *perf_frames_create(const struct perf_recording *recording, struct profile *profile);
void perf_frames_free(struct perf_frames *frames);

/* Valid until the next call. */
const struct perf_thread *perf_frames_thread(struct perf_frames *frames, uint32_t pid, uint32_t tid,
                                             uint64_t moment);

/* Both set the sample's frames, until the next call. False if hiperf's table lacks a part of the stack. */
bool perf_frames_of_stack(struct perf_frames *frames, const struct perf_sample *parsed,
                          const struct perf_thread *thread, uint64_t moment, struct sample *sample);
void perf_frames_of_branch(struct perf_frames *frames, struct cursor branch, const struct perf_thread *thread,
                           struct sample *sample);

#endif
