/* The options of a command whose only one is `--format text|json`. */
#ifndef UTRACE_CLI_TEXT_OR_JSON_H
#define UTRACE_CLI_TEXT_OR_JSON_H

#include <stdbool.h>

/* Both are false after a usage error. */
bool parse_text_or_json(const char *command, const char *format, bool *is_json);
bool parse_format_option(int argc, char **argv, bool *is_json);

#endif
