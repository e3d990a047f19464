#include "decoder/support/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "decoder/support/escape.h"
#include "decoder/support/progress.h"

enum {
    MESSAGE_MAX = 4096,
    MESSAGES_OF_A_KIND_MAX = 200,
};

static void say(const struct diag *diag, uint64_t number, const char *kind, const char *format,
                va_list arguments)
{
    if (diag->quiet || number > MESSAGES_OF_A_KIND_MAX + 1)
        return;
    char message[MESSAGE_MAX] = "more of these follow, and are not shown";
    if (number <= MESSAGES_OF_A_KIND_MAX)
        vsnprintf(message, sizeof message, format, arguments);
    char escaped[ESCAPE_GROWTH * MESSAGE_MAX];
    const char *end = escape_into(escaped, message, strlen(message), ESCAPE_BARE);
    progress_clear();
    fprintf(stderr, "utrace: %s%.*s\n", kind, (int)(end - escaped), escaped);
}

void diag_warning(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(diag, ++diag->warnings, "warning: ", format, arguments);
    va_end(arguments);
}

void diag_damage(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(diag, ++diag->damages, "", format, arguments);
    va_end(arguments);
}

bool diag_error(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(diag, ++diag->errors, "", format, arguments);
    va_end(arguments);
    return false;
}

bool diag_no_memory(struct diag *diag)
{
    return diag_error(diag, "out of memory");
}

enum exit_status diag_status(const struct diag *diag)
{
    if (diag->errors > 0)
        return EXIT_FAILED;
    return diag->damages > 0 ? EXIT_SALVAGED : EXIT_WHOLE;
}
