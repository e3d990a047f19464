/*
 * A perf.data file of Linux perf, hiperf or simpleperf. Opening it reads everything but the samples: events,
 * features, and the history of threads and maps. Samples can then be read in file order, each seeing the
 * state of its own moment, so that none is ever held back for sorting.
 */
#ifndef UTRACE_READER_PERF_RECORDING_H
#define UTRACE_READER_PERF_RECORDING_H

#include <sys/stat.h>

#include "decoder/reader/perf/cursor.h"
#include "decoder/reader/perf/format.h"
#include "decoder/reader/symbols/elf_file.h"
#include "decoder/reader/symbols/symbol_list.h"
#include "decoder/support/diag.h"
#include "decoder/support/table.h"

struct perf_event {
    const char *name;
    uint32_t type;
    uint64_t config;
    uint64_t period;
    uint64_t sample_type; /* enum perf_sample_field */
    uint64_t read_format; /* enum perf_read_field */
    uint64_t branch_type; /* enum perf_branch_field */
    uint64_t user_registers;
    bool inherit;
    bool sample_id_all;
};

enum perf_module_kind {
    MODULE_USER,
    MODULE_KERNEL,
    MODULE_KERNEL_EXTENSION,
    MODULE_KERNEL_FUNCTION, /* Code made at run time, such as a BPF program, named by its path. */
};

/* A file that was mapped or that the recording describes. */
struct perf_module {
    uint32_t number;
    const char *path;
    const char *build_id; /* Hex, or "". */
    enum perf_module_kind kind;
    uint64_t inode; /* 0 if unknown. */
    bool is_mapped;
    const struct perf_module *described_by; /* hiperf maps `name` but describes `/path/name.ko`. */

    /* What hiperf and simpleperf embed. */
    bool is_embedded;
    uint64_t exec_address; /* UINT64_MAX if unknown. */
    uint64_t exec_offset;  /* Of that address in the file; UINT64_MAX if it is wherever the map starts. */
    struct symbol_table symbols;
};

struct perf_section {
    uint64_t offset;
    uint64_t size;
};

struct perf_kernel {
    struct perf_module *module; /* Null if it was not mapped. */
    uint64_t start;
    uint64_t end;
    const char *image_path;  /* Of the vmlinux that perf found, or null. */
    const char *anchor_name; /* A symbol, and its address in the recorded boot. Or "". */
    uint64_t anchor_address;
    struct symbol_list list; /* simpleperf's copy of kallsyms. */
};

struct perf_recording {
    struct diag *diag;
    const char *path;
    int fd;
    uint64_t file_size;
    struct timespec modified;
    word_list part_paths; /* Further files of records, from `perf record --threads`. */
    bool failed; /* After an error, or else for want of memory. The opening then stops, and tells of it once.
                  */

    bool swapped;
    bool is_pipe;
    bool is_hiperf;
    bool is_simpleperf;
    bool is_off_cpu; /* It has a sample at each switch, so that time can be counted while a thread sleeps. */
    struct perf_section data;

    ARRAY_OF(struct perf_event) events;
    struct table event_ids; /* uint32_t index into `events`, by uint64_t id. */

    bool has_feature[PERF_FEATURES];
    uint64_t feature_sizes[PERF_FEATURES];
    const char *feature_texts[PERF_FEATURES]; /* Of those that are strings; else null. */
    struct table stack_nodes;                 /* hiperf's: uint64_t, by uint32_t pid and index. */
    bool has_early_stack_table;

    struct table modules;                    /* struct perf_module; embedded ones come first. */
    ARRAY_OF(struct perf_module *) embedded; /* In the recording's order. */
    ARRAY_OF(struct perf_module *) mapped;   /* In the order first mapped. */
    struct table modules_by_id;              /* Pointers, by the number that an early simpleperf gave them. */
    struct perf_kernel kernel;
    struct perf_tasks *tasks;

    uint64_t lost_samples;
    struct table texts;
};

/* Whether a file that starts with these bytes is a perf.data file of any version. */
bool perf_recognises(const void *start, size_t size);

/* `fd` is a regular file. It and `path`, which names it, must outlive the recording. Null after an error. */
struct perf_recording *perf_recording_open(int fd, const char *path, struct diag *diag);
void perf_recording_close(struct perf_recording *recording);

/* The rest is shared by the reader's own files. A want of memory sets `failed`, and gives "" or a null
 * module. */

/* A copy of the text at the cursor, which lasts as long as the recording. */
const char *perf_keep_text(struct perf_recording *recording, struct cursor text);
const char *perf_keep_string(struct perf_recording *recording, const char *string);
const char *perf_keep_build_id(struct perf_recording *recording, const void *id, size_t size);

/* Finds or adds a module. Two builds at one path are told apart only where maps carry a `mapped_id`. */
struct perf_module *perf_module_named(struct perf_recording *recording, const char *path,
                                      const char *mapped_id);

/* The same for one whose symbols the recording holds. */
struct perf_module *perf_embed_module(struct perf_recording *recording, struct cursor path);
void perf_embed_symbol(struct perf_recording *recording, struct perf_module *module, uint64_t start,
                       uint64_t size, struct cursor name);

#endif
