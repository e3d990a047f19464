#include "decoder/reader/symbols/debuginfod.h"

#include <elfutils/libdwfl.h>
#include <limits.h>
#include <nettle/base16.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* libdebuginfod would look there too, but only when it has servers. */
static struct elf_file *open_cached(const char *build_id, enum debuginfod_part part)
{
    static const struct {
        const char *variable;
        const char *folder;
    } caches[] = {
        {"DEBUGINFOD_CACHE_PATH", ""},
        {"HOME", "/.debuginfod_client_cache"},
        {"XDG_CACHE_HOME", "/debuginfod_client"},
        {"HOME", "/.cache/debuginfod_client"},
    };
    struct elf_file *file = NULL;
    for (size_t i = 0; i < COUNT_OF(caches) && !file; i++) {
        const char *root = getenv(caches[i].variable);
        char path[PATH_MAX];
        if (root && *root &&
            snprintf(path, sizeof path, "%s%s/%s/%s", root, caches[i].folder, build_id,
                     part == DEBUGINFOD_BINARY ? "executable" : "debuginfo") < PATH_MAX)
            file = elf_file_open(path);
    }
    return file;
}

/* Through libdwfl, which loads libdebuginfod only now. Linking that would load curl and TLS at each start. */
static void fetch(const uint8_t *id, size_t size, enum debuginfod_part part)
{
    char no_folders[] = "", *search_path = no_folders, *name = NULL;
    const Dwfl_Callbacks callbacks = {.debuginfo_path = &search_path};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, 1) : NULL;
    if (module && dwfl_module_report_build_id(module, id, size, 0) == 0) {
        Elf *elf = NULL;
        const int fd = part == DEBUGINFOD_BINARY
                           ? dwfl_build_id_find_elf(module, NULL, "", 0, &name, &elf)
                           : dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &name);
        elf_end(elf);
        if (fd >= 0)
            close(fd);
    }
    free(name);
    dwfl_end(session);
}

struct elf_file *debuginfod_open(const char *build_id, enum debuginfod_part part)
{
    const size_t digits = strspn(build_id, "0123456789abcdef");
    if (digits == 0 || digits >= BUILD_ID_TEXT_SIZE || build_id[digits] != '\0')
        return NULL;
    struct elf_file *file = open_cached(build_id, part);
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (file || !servers || *servers == '\0')
        return file;
    uint8_t id[BUILD_ID_MAX];
    size_t size;
    struct base16_decode_ctx decoder;
    base16_decode_init(&decoder);
    if (base16_decode_update(&decoder, &size, id, digits, build_id))
        fetch(id, size, part);
    return open_cached(build_id, part);
}
