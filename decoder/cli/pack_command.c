#include <sys/stat.h>
#include <unistd.h>

#include "decoder/cli/command.h"
#include "decoder/export/pack/pack.h"
#include "decoder/reader/input/input.h"

static const char help[] =
    "usage: utrace pack [OPTION...] -o FILE PATH...\n"
    "\n"
    "Gathers dumps, ring files and core files into one file that every command reads.\n"
    "Call sites and stacks are resolved now, so reading it later needs no binary.\n"
    "\n"
    "  -o, --output FILE  where to write; - is stdout. No file is ever replaced\n"
    "  --redact           leave out the command's arguments, the identity's free text\n"
    "                     and raw stack bytes. Records are left as they are\n";

struct pack_flags {
    const char *path;
    bool redacts;
};

static bool may_write(const char *path, struct diag *diag)
{
    struct stat status;
    if (!path)
        return diag_usage(diag, "name the file to write with -o");
    if (strcmp(path, "-") == 0)
        return !isatty(STDOUT_FILENO) || diag_usage(diag, "a pack is binary, and stdout is a terminal");
    return stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
           diag_error(diag, "%s exists; remove it or choose another name", path);
}

static void run(char *const *words, size_t count, struct diag *diag)
{
    static const struct option_row rows[] = {
        {"-o --output", option_text, offsetof(struct pack_flags, path), NULL},
        {"--redact", option_switch, offsetof(struct pack_flags, redacts), NULL},
        {0},
    };
    struct read_options reading = {0};
    struct pack_flags options = {0};
    struct input *input = NULL;
    struct output output;
    if (read_options_parse(&reading, (struct option_table){rows, &options}, words, count, diag) &&
        may_write(options.path, diag) && (input = input_open(&reading, INPUT_RECORDS, diag)) &&
        output_open(&output, options.path, diag)) {
        pack_write(input->trace, &(struct pack_options){&reading.filter, input->sites, options.redacts},
                   &output);
        output_close(&output, diag);
        if (options.redacts && diag->errors == 0)
            diag_warning(
                diag, "records are left as they are, and so are the names of threads, functions and files. "
                      "Left out: the command's arguments, the identity's free text and raw stack bytes");
    }
    input_close(input);
    read_options_release(&reading);
}

const struct command pack_command = {"pack", "Gather dumps into one file that needs no binaries", help, run,
                                     true};
