/* The binaries of a trace's processes, and what they say of an address. For one thread at a time. */
#ifndef UTRACE_READER_SYMBOLS_BINARIES_H
#define UTRACE_READER_SYMBOLS_BINARIES_H

#include "decoder/reader/dumps/trace.h"
#include "decoder/reader/symbols/elf_finder.h"

/* A source_chain that is demangled, and lasts. */
struct code_place {
    const struct source_frame *frames;
    uint32_t count;
    uint32_t wrappers;
};

/* Private. */
struct binaries {
    struct elf_finder finder;
    struct table places; /* By file and address: ranks that run one binary share the work. */
    struct table maps;   /* const struct symbol_table *, by process. */
    struct table kept;   /* Texts, and arrays of frames. */
    struct table warned; /* Paths. */
};

/* False after an error. Release them in either case. */
bool binaries_start(struct binaries *binaries, char *const *symbol_dirs, size_t symbol_dir_count,
                    struct diag *diag);
void binaries_release(struct binaries *binaries);

/* Null if it is not here, which draws one warning if it `is_needed`. */
struct elf_file *binaries_find(struct binaries *binaries, const struct trace_process *process,
                               const struct ut_module *module, const char *path, bool is_needed);

/* The name that the process's JIT compiler gave to an address in no module, or "". */
const char *binaries_generated_name(struct binaries *binaries, const struct trace_process *process,
                                    uint64_t address);

/* The rest is null for want of memory. What it gives lasts as long as `binaries`. */

/* `address` is the file's own. */
const struct code_place *binaries_describe(struct binaries *binaries, struct elf_file *file,
                                           uint64_t address);

/* Equal ones become one pointer. `count` is at most INLINE_DEPTH_MAX. */
const char *binaries_keep_text(struct binaries *binaries, const char *text);
const struct source_frame *binaries_keep_frames(struct binaries *binaries, const struct source_frame *frames,
                                                size_t count);

#endif
