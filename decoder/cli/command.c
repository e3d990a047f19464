#include "decoder/cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum exit_status usage_error(const char *command, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    diag_error(&(struct diag){0}, "%s", message);
    fprintf(stderr, "Try 'utrace %s%s--help'.\n", command, *command ? " " : "");
    return EXIT_USAGE;
}

int next_option(int argc, char **argv, const char *short_options, const struct option *long_options)
{
    char silent_options[64];
    snprintf(silent_options, sizeof silent_options, ":%s", short_options);
    const int option = getopt_long(argc, argv, silent_options, long_options, NULL);
    if (option != ':' && option != '?')
        return option;
    const char *word = argv[optind - 1];
    if (option == ':')
        usage_error(argv[0], "%s needs a value", word);
    else if (optopt > 0 && optopt < 0x80 && strncmp(word, "--", 2) != 0)
        usage_error(argv[0], "unknown option -%c", optopt);
    else
        usage_error(argv[0], "unknown option %s", word);
    return '?';
}

bool parse_number(const char *text, uint64_t limit, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0 && *number <= limit;
}
