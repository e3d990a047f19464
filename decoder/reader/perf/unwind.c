#include "decoder/reader/perf/unwind.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "decoder/reader/symbols/frame_rules.h"

enum {
    CACHED_RULES = 1 << 13
};

struct architecture {
    const char *names; /* A pattern for what uname says. */
    const struct unwind_machine *machine;
    unsigned perf_pc;            /* perf's number. */
    const uint8_t *perf_numbers; /* By DWARF's; null where they are the same. */
};

static const uint8_t x86_64_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
static const uint8_t i386_numbers[] = {0, 2, 3, 1, 7, 6, 4, 5, 8};

static const struct architecture architectures[] = {
    {"x86_64", &unwind_x86_64, 8, x86_64_numbers},
    {"@(x86_64|i?86)", &unwind_i386, 8, i386_numbers},
    {"@(aarch64|arm64)", &unwind_aarch64, 32, NULL},
    {"@(aarch64|arm64)", &unwind_arm, 32, NULL},
    {"arm*", &unwind_arm, 15, NULL},
    {"riscv64", &unwind_riscv64, 0, NULL},
};

struct cached_rules {
    uint64_t address;
    uint32_t version; /* Of the address space; 0 while empty. */
    bool is_mapped;
    Dwarf_Frame *rules; /* Null if the file has none for the address. */
};

struct perf_unwinder {
    const struct perf_recording *recording;
    struct perf_symbols *symbols;
    const struct architecture *narrow; /* For 32-bit processes. Each may be null. */
    const struct architecture *wide;
    bool has_warned;
    struct cached_rules cache[CACHED_RULES];
};

struct perf_unwinder *perf_unwinder_create(const struct perf_recording *recording,
                                           struct perf_symbols *symbols)
{
    struct perf_unwinder *unwinder = calloc(1, sizeof *unwinder);
    if (!unwinder) {
        diag_no_memory(recording->diag);
        return NULL;
    }
    unwinder->recording = recording;
    unwinder->symbols = symbols;
    struct utsname host = {0};
    uname(&host);
    const char *name =
        recording->feature_texts[FEATURE_ARCH] ? recording->feature_texts[FEATURE_ARCH] : host.machine;
    for (size_t i = COUNT_OF(architectures); i-- > 0;) {
        if (fnmatch(architectures[i].names, name, FNM_EXTMATCH) == 0)
            *(architectures[i].machine->word_size == 4 ? &unwinder->narrow : &unwinder->wide) =
                &architectures[i];
    }
    return unwinder;
}

void perf_unwinder_free(struct perf_unwinder *unwinder)
{
    for (size_t i = 0; unwinder && i < CACHED_RULES; i++)
        free(unwinder->cache[i].rules);
    free(unwinder);
}

static bool read_register(const struct perf_sample *sample, unsigned perf_number, uint64_t *value)
{
    const uint64_t bit = UINT64_C(1) << perf_number, sampled = sample->event->user_registers;
    struct cursor registers = sample->registers;
    cursor_take(&registers, (uint64_t)__builtin_popcountll(sampled & (bit - 1)), sizeof(uint64_t));
    *value = cursor_u64(&registers);
    return sampled & bit;
}

static bool read_first_frame(const struct architecture *architecture, const struct perf_sample *sample,
                             struct unwind_state *state)
{
    *state = (struct unwind_state){.machine = architecture->machine,
                                   .stack = sample->stack.next,
                                   .stack_size = sample->stack.left,
                                   .is_swapped = sample->stack.swapped};
    for (unsigned i = 0; i < architecture->machine->register_count; i++) {
        if (read_register(sample, architecture->perf_numbers ? architecture->perf_numbers[i] : i,
                          &state->registers[i]))
            state->known |= UINT64_C(1) << i;
    }
    state->stack_address = state->registers[architecture->machine->stack_pointer];
    return read_register(sample, architecture->perf_pc, &state->pc);
}

static const struct cached_rules *rules_at(struct perf_unwinder *unwinder, const struct perf_view *view,
                                           uint64_t address)
{
    const uint32_t version = view->user.space->first_version + view->user.maps;
    struct cached_rules *cached =
        &unwinder->cache[((address + version) * 0x9e3779b97f4a7c15 >> 32) % CACHED_RULES];
    if (cached->address != address || cached->version != version) {
        const struct perf_place place = perf_symbols_locate(unwinder->symbols, view, SIDE_USER, address);
        free(cached->rules);
        *cached =
            (struct cached_rules){address, version, address_space_find(view->user, address) != NULL,
                                  place.elf ? elf_file_frame_rules(place.elf, place.file_address) : NULL};
    }
    return cached;
}

size_t perf_unwind(struct perf_unwinder *unwinder, const struct perf_view *view,
                   const struct perf_sample *sample, uint64_t *addresses, size_t capacity)
{
    const struct architecture *architecture =
        sample->register_abi == REGISTERS_ABI_32 ? unwinder->narrow : unwinder->wide;
    if (!architecture && !unwinder->has_warned) {
        const char *name = unwinder->recording->feature_texts[FEATURE_ARCH];
        diag_warning(unwinder->recording->diag, "%s: raw stacks of %s cannot be unwound",
                     unwinder->recording->path, name ? name : "this machine");
        unwinder->has_warned = true;
    }
    struct unwind_state state;
    if (!architecture || capacity == 0 || !view->user.space ||
        !read_first_frame(architecture, sample, &state))
        return 0;
    size_t count = 0;
    addresses[count++] = state.pc;
    const struct cached_rules *cached = rules_at(unwinder, view, state.pc);
    while (count < capacity && unwind_step(&state, cached->rules) == UNWIND_STEPPED) {
        const uint64_t address = state.pc - !state.is_interrupted;
        cached = rules_at(unwinder, view, address);
        if (!cached->is_mapped)
            break;
        addresses[count++] = address;
    }
    return count;
}
