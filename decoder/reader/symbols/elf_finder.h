/*
 * Finds the ELF file that a recording names. It tries, in this order: DIR/path in each symbol folder,
 * DIR/name in each, DIR/.build-id/ in each, the recorded path, the system's debug folder, and debuginfod. A
 * file with another build id is never taken, and draws a warning.
 */
#ifndef UTRACE_READER_SYMBOLS_ELF_FINDER_H
#define UTRACE_READER_SYMBOLS_ELF_FINDER_H

#include <inttypes.h>
#include <time.h>

#include "decoder/reader/symbols/elf_file.h"
#include "decoder/support/diag.h"

#define PERF_MAP_PATH "/tmp/perf-%" PRIu32 ".map"

enum {
    PERF_MAP_PATH_SIZE = 32
};

enum elf_search {
    ELF_SEARCH_ALL,
    /* With no recorded id, the file at the recorded path is otherwise taken only if it has none either. */
    ELF_SEARCH_TRUSTING_PATH,
    ELF_SEARCH_FOLDERS_ONLY,
};

/* All but `diag` is private. */
struct elf_finder {
    struct diag *diag;
    ARRAY_OF(char *) folders;
    struct table answers; /* By request. */
    struct table maps;    /* struct symbol_list, by path. */
    struct elf_file *vdso;
};

/*
 * Each list is the value of a --symbol-dir: folders, separated by commas. False after an error, as for a
 * missing folder. Release the finder in either case.
 */
bool elf_finder_start(struct elf_finder *finder, char *const *lists, size_t count, struct diag *diag);
void elf_finder_release(struct elf_finder *finder);

/* `build_id` is hex (see ut_build_id_format), or "". The finder owns and remembers the file. Null if none
 * fits.
 */
struct elf_file *elf_finder_find(struct elf_finder *finder, const char *path, const char *build_id,
                                 enum elf_search search);

/* The running kernel's vDSO, which the finder owns; or null. */
struct elf_file *elf_finder_vdso(struct elf_finder *finder);

/*
 * The names that a process gave its generated code, by address: from its map in a symbol folder, or else from
 * this machine's if it ran here. The finder owns the table. Null if there is none.
 */
const struct symbol_table *elf_finder_perf_map(struct elf_finder *finder, uint32_t pid, bool ran_here,
                                               time_t ran_until);

#endif
