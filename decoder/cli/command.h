/* The subcommands of `utrace`. */
#ifndef UTRACE_CLI_COMMAND_H
#define UTRACE_CLI_COMMAND_H

#include "decoder/reader/query/read_options.h"

struct command {
    const char *name;
    const char *summary; /* One line, for `utrace --help`. */
    const char *help;    /* All of `utrace NAME --help`, from "usage:" on. */
    /* Gets the words after its name; main has dealt with --help. `diag` gives the exit status. */
    void (*run)(char *const *words, size_t count, struct diag *diag);
    bool reads_records; /* It takes read_option_rows, and its help goes on with theirs. */
};

extern const struct command decode_command, info_command, pack_command, schema_command, convert_command,
    report_command, diagnose_command, explain_command, spans_command;
extern const struct command ps_command, dump_command, tail_command, enable_command, disable_command,
    clean_command, run_command;

#endif
