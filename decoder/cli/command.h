/* The subcommands of `utrace`, and what their option parsing shares. */
#ifndef UTRACE_CLI_COMMAND_H
#define UTRACE_CLI_COMMAND_H

#include <getopt.h>

#include "decoder/support/diag.h"

struct command {
    const char *name;
    const char *summary; /* One line, for `utrace --help`. */
    const char *help;    /* All of `utrace NAME --help`, from "usage:" on. */
    /* argv[0] is the command's name. main has already dealt with -h and --help. */
    enum exit_status (*run)(int argc, char **argv);
};

extern const struct command decode_command, info_command, pack_command, schema_command, convert_command,
    report_command, diagnose_command;
extern const struct command ps_command, dump_command, tail_command, enable_command, disable_command,
    clean_command;

/* Prints the message and where to find help, and returns EXIT_USAGE. */
enum exit_status usage_error(const char *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* getopt_long. It returns '?' after reporting an unknown option or a missing value as a usage error. */
int next_option(int argc, char **argv, const char *short_options, const struct option *long_options);

/* Parses all of `text` as a decimal number up to `limit`. */
bool parse_number(const char *text, uint64_t limit, uint64_t *number);

#endif
