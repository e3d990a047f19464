#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decoder/cli/command.h"
#include "decoder/export/pack.h"

static const char help[] =
    "usage: utrace pack [--symbol-dir DIR] -o FILE PATH...\n"
    "\n"
    "Gathers dumps, ring files and core files into one file that every command reads.\n"
    "Call sites are resolved now, so reading it later needs no binary.\n"
    "\n"
    "  -o, --output FILE  where to write; - is stdout. No file is ever replaced\n"
    "  --symbol-dir DIR   look here too for binaries and debug files\n";

enum {
    OPTION_SYMBOL_DIR = 256
};

static void write_file(struct trace *trace, struct call_sites *sites, const char *path)
{
    struct output output;
    if (!output_open(&output, path, trace->diag))
        return;
    pack_write(trace, sites, &output);
    output_close(&output, trace->diag);
    /* Half a pack must not be taken for the whole. */
    struct stat status;
    if (trace->diag->errors > 0 && output.owns_fd && lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        unlink(path);
}

static enum exit_status pack(char *const *paths, size_t count, const char *path, char *const *symbol_dirs,
                             size_t symbol_dir_count)
{
    struct diag diag = {0};
    struct stat status;
    const bool is_stdout = strcmp(path, "-") == 0;
    if (is_stdout && isatty(STDOUT_FILENO))
        return usage_error("pack", "a pack is binary, and stdout is a terminal");
    if (!is_stdout && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        diag_error(&diag, "%s exists; remove it or choose another name", path);
        return EXIT_FAILED;
    }
    struct call_sites *sites = call_sites_create(symbol_dirs, symbol_dir_count, &diag);
    struct trace *trace = sites ? trace_open(paths, count, &diag) : NULL;
    if (trace)
        write_file(trace, sites, path);
    call_sites_free(sites);
    if (trace)
        trace_free(trace);
    return diag_status(&diag);
}

static enum exit_status run(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"symbol-dir", required_argument, NULL, OPTION_SYMBOL_DIR},
        {0},
    };
    char **symbol_dirs = calloc((size_t)argc, sizeof *symbol_dirs);
    if (!symbol_dirs) {
        diag_no_memory(&(struct diag){0});
        return EXIT_FAILED;
    }
    size_t symbol_dir_count = 0;
    const char *path = NULL;
    int option;
    while ((option = next_option(argc, argv, "o:", options)) != -1 && option != '?') {
        if (option == 'o')
            path = optarg;
        else
            symbol_dirs[symbol_dir_count++] = optarg;
    }
    enum exit_status status = EXIT_USAGE;
    if (option != '?' && !path)
        usage_error("pack", "name the file to write with -o");
    else if (option != '?' && optind == argc)
        usage_error("pack", "name a dump, a ring file, a core file or a folder");
    else if (option != '?')
        status = pack(argv + optind, (size_t)(argc - optind), path, symbol_dirs, symbol_dir_count);
    free(symbol_dirs);
    return status;
}

const struct command pack_command = {"pack", "Gather dumps into one file that needs no binaries", help, run};
