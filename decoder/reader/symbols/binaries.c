#include "decoder/reader/symbols/binaries.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "decoder/reader/symbols/demangle.h"
#include "decoder/reader/symbols/running_kernel.h"
#include "schema/call_site_format.h"

bool binaries_start(struct binaries *binaries, char *const *symbol_dirs, size_t symbol_dir_count,
                    struct diag *diag)
{
    *binaries = (struct binaries){.places.value_size = sizeof(struct code_place),
                                  .maps.value_size = sizeof(struct symbol_table *)};
    return elf_finder_start(&binaries->finder, symbol_dirs, symbol_dir_count, diag);
}

void binaries_release(struct binaries *binaries)
{
    elf_finder_release(&binaries->finder);
    table_release(&binaries->places);
    table_release(&binaries->maps);
    table_release(&binaries->kept);
    table_release(&binaries->warned);
}

static const void *keep(struct binaries *binaries, const void *bytes, size_t size)
{
    const uint32_t number = table_add(&binaries->kept, bytes, size);
    return number == TABLE_NONE ? NULL : table_key(&binaries->kept, number, NULL);
}

const char *binaries_keep_text(struct binaries *binaries, const char *text)
{
    return keep(binaries, text, strnlen(text, UT_CALL_SITE_TEXT_MAX));
}

const struct source_frame *binaries_keep_frames(struct binaries *binaries, const struct source_frame *frames,
                                                size_t count)
{
    struct source_frame copies[INLINE_DEPTH_MAX];
    memset(copies, 0, sizeof copies); /* The padding is a part of the key. */
    for (size_t i = 0; i < count; i++) {
        copies[i].line = frames[i].line;
        if (!(copies[i].function = binaries_keep_text(binaries, frames[i].function)) ||
            !(copies[i].file = binaries_keep_text(binaries, frames[i].file)))
            return NULL;
    }
    return keep(binaries, copies, count * sizeof *copies);
}

static bool is_first_warning(struct binaries *binaries, const char *path)
{
    const uint32_t known = table_count(&binaries->warned);
    return table_add(&binaries->warned, path, strlen(path)) >= known;
}

struct elf_file *binaries_find(struct binaries *binaries, const struct trace_process *process,
                               const struct ut_module *module, const char *path, bool is_needed)
{
    /* No file holds it, so only the kernel that ran the process can tell. */
    if (strcmp(path, "[vdso]") == 0) {
        struct elf_file *vdso = elf_finder_vdso(&binaries->finder);
        const bool ran_here = running_kernel_has_boot_id(process->identity.boot_id);
        return ran_here && vdso && vdso->machine == process->identity.machine ? vdso : NULL;
    }
    char build_id[BUILD_ID_TEXT_SIZE];
    ut_build_id_format(build_id, module->build_id, module->build_id_size);
    struct elf_file *file = elf_finder_find(&binaries->finder, path, build_id, ELF_SEARCH_ALL);
    if (!file && is_needed && is_first_warning(binaries, path))
        diag_warning(binaries->finder.diag,
                     "no binary for %s (build id %s); name its folder with --symbol-dir", path,
                     *build_id ? build_id : "none");
    return file;
}

const char *binaries_generated_name(struct binaries *binaries, const struct trace_process *process,
                                    uint64_t address)
{
    const uint32_t known = table_count(&binaries->maps);
    const struct symbol_table **map = table_put(&binaries->maps, &process, sizeof process);
    if (map && table_count(&binaries->maps) > known)
        *map = elf_finder_perf_map(&binaries->finder, process->identity.pid,
                                   running_kernel_has_boot_id(process->identity.boot_id),
                                   trace_newest_dump(process)->cause.taken_ns / 1000000000);
    const struct symbol *symbol = map && *map ? symbol_table_find(*map, address) : NULL;
    return symbol ? symbol->name : "";
}

/* Without the part that tells of inlining, the line may be one of our own wrappers', which helps nobody. */
static void do_without_part(struct binaries *binaries, struct elf_file *file, struct source_chain *chain)
{
    if (is_first_warning(binaries, chain->missing_part))
        diag_warning(binaries->finder.diag,
                     "%s: its debug information in %s is missing, so inlined calls are unknown", file->path,
                     chain->missing_part);
    if (fnmatch("utrace*.h", basename(chain->frames[0].file), 0) == 0)
        chain->frames[0] = (struct source_frame){chain->frames[0].function, "", 0};
}

const struct code_place *binaries_describe(struct binaries *binaries, struct elf_file *file, uint64_t address)
{
    const uint64_t key[] = {(uintptr_t)file, address};
    struct code_place *place = table_put(&binaries->places, key, sizeof key);
    if (!place || place->frames)
        return place;
    struct source_chain chain;
    if (!elf_file_source_chain(file, address, &chain))
        return NULL;
    if (chain.missing_part)
        do_without_part(binaries, file, &chain);
    for (size_t i = 0; i < chain.count; i++) {
        char *plain = demangle(chain.frames[i].function);
        chain.frames[i].function = plain ? binaries_keep_text(binaries, plain) : NULL;
        free(plain);
        if (!chain.frames[i].function)
            return NULL;
    }
    *place = (struct code_place){binaries_keep_frames(binaries, chain.frames, chain.count),
                                 (uint32_t)chain.count, (uint32_t)chain.wrappers};
    return place->frames ? place : NULL;
}
