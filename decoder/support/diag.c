#include "decoder/support/diag.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "decoder/support/escape.h"

enum {
    MESSAGE_MAX = 4096,
    MESSAGES_OF_A_KIND_MAX = 200,
};

static void say(struct diag *diag, uint64_t number, enum diag_kind kind, const char *format,
                va_list arguments)
{
    if (!diag->listener || number > MESSAGES_OF_A_KIND_MAX + 1)
        return;
    char message[MESSAGE_MAX] = "more of these follow, and are not shown";
    if (number <= MESSAGES_OF_A_KIND_MAX)
        vsnprintf(message, sizeof message, format, arguments);
    char escaped[ESCAPE_GROWTH * MESSAGE_MAX];
    *escape_into(escaped, message, strlen(message), ESCAPE_BARE) = '\0';
    pthread_mutex_lock(&diag->listener_lock);
    diag->listener(diag->context, kind, escaped);
    pthread_mutex_unlock(&diag->listener_lock);
}

void diag_warning(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(diag, ++diag->warnings, DIAG_WARNING, format, arguments);
    va_end(arguments);
}

void diag_damage(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(diag, ++diag->damages, DIAG_DAMAGE, format, arguments);
    va_end(arguments);
}

bool diag_error(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(diag, ++diag->errors, DIAG_ERROR, format, arguments);
    va_end(arguments);
    return false;
}

bool diag_usage(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(diag, ++diag->errors, DIAG_ERROR, format, arguments);
    va_end(arguments);
    return diag_blame_usage(diag);
}

bool diag_blame_usage(struct diag *diag)
{
    diag->is_misused = true;
    return false;
}

bool diag_no_memory(struct diag *diag)
{
    return diag_error(diag, "out of memory");
}

enum exit_status diag_status(const struct diag *diag)
{
    if (diag->errors > 0)
        return diag->is_misused ? EXIT_USAGE : EXIT_FAILED;
    return diag->damages > 0 ? EXIT_SALVAGED : EXIT_WHOLE;
}
