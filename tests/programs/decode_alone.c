/* `utrace decode` without the other commands, so that a build under ThreadSanitizer compiles less. */
#include "decoder/cli/command.h"
#include "decoder/support/progress.h"

extern const struct command decode_command;

int main(int argc, char **argv)
{
    struct diag diag = {.listener = print_message};
    decode_command.run(argv + 1, (size_t)argc - 1, &diag);
    return (int)diag_status(&diag);
}
