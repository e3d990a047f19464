#include "decoder/analysis/profile/perf_frames.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decoder/reader/perf/call_stack.h"
#include "decoder/reader/symbols/demangle.h"

_Static_assert((int)PERF_DEPTH_MAX <= (int)STACK_DEPTH_MAX, "a profile must hold every call stack");

enum {
    THREAD_BITS = 10,
    ADDRESS_BITS = 15,
};

struct cached_address {
    uint64_t address;
    uint64_t state; /* Of the maps that were searched; 0 while empty. */
    uint64_t entry;
    uint32_t frame;
    uint32_t comm; /* Where it names the frame; else 0. */
};

/* A run of `inlined_pool`. */
struct inlined_frames {
    uint32_t first;
    uint32_t count;
};

struct perf_frames {
    const struct perf_recording *recording;
    struct perf_symbols *symbols;
    struct perf_unwinder *unwinder; /* Null if no stacks are needed. */
    struct profile *profile;
    struct table by_symbol; /* A frame, by module and function start: each name is demangled once. */
    struct table by_place;  /* struct inlined_frames, by module and file address. */
    ARRAY_OF(uint32_t) inlined_pool;
    struct perf_thread threads[1 << THREAD_BITS];
    struct cached_address addresses[1 << ADDRESS_BITS];
    struct inlined_frames inlined[1 << ADDRESS_BITS]; /* For each of those. */
    struct perf_call_stack stack;
    uint32_t stack_frames[PERF_DEPTH_MAX];
    uint64_t stack_entries[PERF_DEPTH_MAX];
};

static size_t slot_of(uint64_t key, unsigned bits)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

const struct perf_thread *perf_frames_thread(struct perf_frames *frames, uint32_t pid, uint32_t tid,
                                             uint64_t moment)
{
    struct perf_thread *thread = &frames->threads[slot_of(tid, THREAD_BITS)];
    if (thread->is_filled && thread->tid == tid && thread->pid == pid && thread->view.from <= moment &&
        moment <= thread->view.to)
        return thread;
    struct profile *profile = frames->profile;
    const struct perf_view view = perf_tasks_view(frames->recording->tasks, pid, tid, moment);
    const uint32_t named[NAMED_KEYS] = {
        [KEY_COMM] = view.name ? profile_add_string(profile, view.name)
                               : profile_add_formatted(profile, ":%" PRId32, (int32_t)tid),
        [KEY_PID] = profile_add_formatted(profile, "%" PRId32, (int32_t)pid),
        [KEY_TID] = profile_add_formatted(profile, "%" PRId32, (int32_t)tid),
    };
    *thread = (struct perf_thread){true, pid, tid, named[KEY_COMM], profile_add_context(profile, named, NULL),
                                   view};
    return thread;
}

static uint32_t add_symbol(struct profile *profile, const struct perf_module *module, const char *symbol,
                           uint64_t start)
{
    char *name = demangle(symbol);
    profile->failed |= !name;
    const uint32_t frame = name ? profile_add_named_frame(profile, module->path, name, start) : 0;
    free(name);
    return frame;
}

static uint32_t frame_of_symbol(struct perf_frames *frames, const struct perf_place *place)
{
    const uint64_t key[] = {place->module->number, place->function_start};
    const uint32_t known = table_count(&frames->by_symbol);
    uint32_t *frame = table_put(&frames->by_symbol, key, sizeof key);
    frames->profile->failed |= !frame;
    if (frame && table_count(&frames->by_symbol) > known)
        *frame = add_symbol(frames->profile, place->module, place->function, place->function_start);
    return frame ? *frame : 0;
}

static struct inlined_frames find_inlined(struct perf_frames *frames, const struct perf_place *place)
{
    if (!place->elf)
        return (struct inlined_frames){0};
    const uint64_t key[] = {place->module->number, place->file_address};
    struct inlined_frames *known = table_get(&frames->by_place, key, sizeof key);
    if (known)
        return *known;
    struct source_chain chain;
    if (!elf_file_source_chain(place->elf, place->file_address, &chain) ||
        !(known = table_put(&frames->by_place, key, sizeof key))) {
        frames->profile->failed = true;
        return (struct inlined_frames){0};
    }
    known->first = (uint32_t)frames->inlined_pool.count;
    for (size_t i = 0; i + 1 < chain.count; i++) {
        if (*chain.frames[i].function == '\0')
            continue;
        const uint32_t frame =
            add_symbol(frames->profile, place->module, chain.frames[i].function, place->function_start);
        frames->profile->failed |= !ARRAY_PUSH(&frames->inlined_pool, frame);
    }
    known->count = (uint32_t)frames->inlined_pool.count - known->first;
    return *known;
}

static void look_up(struct perf_frames *frames, const struct perf_view *view, uint32_t comm,
                    enum perf_side side, struct cached_address *cached)
{
    const struct perf_place place = perf_symbols_locate(frames->symbols, view, side, cached->address);
    if (frames->profile->options->counts_inlined)
        frames->inlined[cached - frames->addresses] = find_inlined(frames, &place);
    if (!place.module) {
        cached->frame = profile_add_unmapped_frame(frames->profile, comm, cached->address);
        cached->comm = comm + 1;
    } else if (!place.function) {
        cached->frame = profile_add_unnamed_frame(frames->profile, place.module->path, place.file_address);
    } else {
        cached->frame = frame_of_symbol(frames, &place);
        cached->entry -= place.file_address - place.function_start;
    }
}

static inline const struct cached_address *find(struct perf_frames *frames, const struct perf_view *view,
                                                uint32_t comm, enum perf_side side, uint64_t address)
{
    uint64_t state = 4 | side;
    if (side & SIDE_USER && view->user.space)
        state |= (uint64_t)(view->user.space->first_version + view->user.maps) << 32;
    if (side & SIDE_KERNEL)
        state |= view->kernel.maps << 3;
    struct cached_address *cached = &frames->addresses[slot_of(address ^ state << 8, ADDRESS_BITS)];
    if (cached->address != address || cached->state != state ||
        (cached->comm != 0 && cached->comm != comm + 1)) {
        *cached = (struct cached_address){.address = address, .state = state, .entry = address};
        look_up(frames, view, comm, side, cached);
    }
    return cached;
}

bool perf_frames_of_stack(struct perf_frames *frames, const struct perf_sample *parsed,
                          const struct perf_thread *thread, uint64_t moment, struct sample *sample)
{
    const struct report_options *options = frames->profile->options;
    struct perf_call_stack *stack = &frames->stack;
    const bool is_flat = !report_needs_stacks(options);
    /* hiperf's innermost frame may be a stub, whose caller then counts. */
    const size_t depth_max = !is_flat ? PERF_DEPTH_MAX : frames->recording->is_hiperf ? 2 : 1;
    const bool is_whole =
        perf_call_stack_read(stack, depth_max, frames->recording, parsed, &thread->view, frames->unwinder);
    uint32_t depth = 0;
    for (size_t i = 0; i < stack->depth && depth < depth_max; i++) {
        const struct perf_view *view = &thread->view;
        enum perf_side side = stack->sides[i];
        struct perf_view server;
        if (stack->pids[i] != parsed->pid) {
            server = perf_tasks_view(frames->recording->tasks, stack->pids[i], stack->pids[i], moment);
            view = &server;
            side = SIDE_EITHER;
        }
        const struct cached_address real = *find(frames, view, thread->comm, side, stack->addresses[i]);
        struct inlined_frames inlined = {0};
        if (options->counts_inlined) {
            /* A return address may already lie past the inlined code that made the call. */
            const uint64_t call = stack->addresses[i] - (i > 0 && stack->sides[i] == stack->sides[i - 1]);
            inlined = frames->inlined[find(frames, view, thread->comm, side, call) - frames->addresses];
        }
        for (uint32_t k = 0; k <= inlined.count && depth < depth_max; k++, depth++) {
            frames->stack_frames[depth] =
                k < inlined.count ? frames->inlined_pool.items[inlined.first + k] : real.frame;
            frames->stack_entries[depth] = real.entry;
        }
    }
    sample->frames = frames->stack_frames;
    sample->entries = frames->stack_entries;
    sample->depth = depth;
    if (is_flat && depth > 1) {
        sample->frames += profile_sampled_index(frames->profile, sample->frames, depth);
        sample->depth = 1;
    }
    return is_whole;
}

void perf_frames_of_branch(struct perf_frames *frames, struct cursor branch, const struct perf_thread *thread,
                           struct sample *sample)
{
    sample->frames = frames->stack_frames;
    sample->depth = 2;
    for (size_t end = 2; end-- > 0;)
        frames->stack_frames[end] =
            find(frames, &thread->view, thread->comm, SIDE_EITHER, cursor_u64(&branch))->frame;
}

static void add_files(const struct perf_recording *recording, struct profile *profile)
{
    for (size_t i = 0; i < recording->embedded.count; i++) {
        const struct perf_module *module = recording->embedded.items[i];
        profile_add_file(profile, module->path);
        for (size_t j = 0; j < module->symbols.count; j++)
            add_symbol(profile, module, module->symbols.items[j].name, module->symbols.items[j].start);
    }
    for (size_t i = 0; i < recording->mapped.count; i++)
        profile_add_file(profile, recording->mapped.items[i]->path);
}

struct perf_frames *perf_frames_create(const struct perf_recording *recording, struct profile *profile)
{
    struct perf_frames *frames = calloc(1, sizeof *frames);
    if (!frames) {
        diag_no_memory(recording->diag);
        return NULL;
    }
    frames->recording = recording;
    frames->profile = profile;
    frames->by_symbol.value_size = sizeof(uint32_t);
    frames->by_place.value_size = sizeof(struct inlined_frames);
    if (!(frames->symbols = perf_symbols_create(recording, &profile->options->reading.symbol_dirs)) ||
        (report_needs_stacks(profile->options) &&
         !(frames->unwinder = perf_unwinder_create(recording, frames->symbols)))) {
        perf_frames_free(frames);
        return NULL;
    }
    if (report_is_export(profile->options))
        add_files(recording, profile);
    return frames;
}

void perf_frames_free(struct perf_frames *frames)
{
    if (!frames)
        return;
    perf_unwinder_free(frames->unwinder);
    perf_symbols_free(frames->symbols);
    table_release(&frames->by_symbol);
    table_release(&frames->by_place);
    free(frames->inlined_pool.items);
    free(frames);
}
