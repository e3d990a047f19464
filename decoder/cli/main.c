#include "config.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "decoder/cli/command.h"
#include "decoder/reader/dumps/ring_file.h"
#include "decoder/support/progress.h"

static const struct command *const commands[] = {
    &explain_command, &decode_command,  &info_command, &diagnose_command, &spans_command,
    &report_command,  &convert_command, &pack_command, &schema_command,
#ifdef UTRACE_WITH_RUNTIME
    &run_command,     &ps_command,      &dump_command, &tail_command,     &enable_command,
    &disable_command, &clean_command,
#endif
};

static void print_overview(FILE *stream)
{
    fputs("usage: utrace COMMAND [OPTION...] [ARGUMENT...]\n\n"
          "Reads what the utrace flight recorder has recorded.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'utrace COMMAND --help' describes one; 'utrace --version' names the release.\n"
          "Exit status: 0 whole, 1 failed, 2 wrong usage, 3 partly salvaged from damaged input.\n",
          stream);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    }
    return NULL;
}

static bool is_help_option(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* Its later words are another program's, which also inherits what is done about signals. */
static bool runs_program(const struct command *command)
{
    return strcmp(command->name, "run") == 0;
}

static bool asks_for_help(const struct command *command, int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (is_help_option(argv[i]))
            return true;
        if (runs_program(command) && argv[i][0] != '-')
            break;
    }
    return false;
}

static enum exit_status dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "-V") == 0) {
        puts(PACKAGE_STRING);
        return EXIT_WHOLE;
    }
    const bool help_first = is_help_option(argv[0]) || strcmp(argv[0], "help") == 0;
    if (help_first && argc == 1) {
        print_overview(stdout);
        return EXIT_WHOLE;
    }
    const char *name = argv[help_first ? 1 : 0];
    const struct command *command = find_command(name);
    struct diag diag = {.listener = print_message};
    if (!command) {
        diag_usage(&diag, "unknown command '%s'", name);
    } else if (help_first || asks_for_help(command, argc, argv)) {
        fputs(command->help, stdout);
        fputs(command->reads_records ? read_options_help : "", stdout);
    } else {
        if (!runs_program(command)) {
            /* Both then show as failed writes: a closed pipe ends the work quietly, a size limit with a
             * message. */
            signal(SIGPIPE, SIG_IGN);
            signal(SIGXFSZ, SIG_IGN);
            progress_allow();
        }
        command->run(argv + 1, (size_t)argc - 1, &diag);
    }
    if (diag_status(&diag) == EXIT_USAGE)
        fprintf(stderr, "Try 'utrace %s%s--help'.\n", command ? name : "", command ? " " : "");
    return diag_status(&diag);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_code <= 0 || !ring_file_mend_fault((uintptr_t)info->si_addr)) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

int main(int argc, char **argv)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, NULL);
    ring_file_expect_faults();
    const enum exit_status status = dispatch(argc - 1, argv + 1);
    progress_clear();
    return (int)status;
}
