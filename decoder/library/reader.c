#include "decoder/library/reader.h"

#include <stdlib.h>

_Static_assert((int)UTRACE_READ_SALVAGED == EXIT_SALVAGED && (int)UTRACE_MESSAGE_ERROR == DIAG_ERROR &&
                   (int)UTRACE_TABLE_DUMPS == TABLE_DUMPS,
               "the public enums are the private ones");

/* The listener runs outside the lock, since it may wait for one of its own, such as Python's. */
static void tell(void *context, enum diag_kind kind, const char *message)
{
    struct messenger *messenger = context;
    UtraceReader *reader = messenger->reader;
    if (kind == DIAG_DAMAGE)
        reader->is_damaged = true;
    pthread_mutex_lock(&reader->told_lock);
    const uint32_t told = table_count(&reader->told);
    const bool is_news = kind == DIAG_ERROR || table_add(&reader->told, message, strlen(message)) >= told;
    pthread_mutex_unlock(&reader->told_lock);
    const bool stops = is_news && reader->listener &&
                       reader->listener(reader->context, (UtraceMessageKind)kind, message) != 0;
    if (stops)
        messenger->diag.errors++;
    if ((stops || kind == DIAG_ERROR) && !messenger->error)
        messenger->error = strdup(message);
}

void messenger_start(struct messenger *messenger, UtraceReader *reader)
{
    *messenger = (struct messenger){{.listener = tell, .context = messenger}, reader, NULL};
}

static bool set_option(UtraceReader *reader, const char *name, const char *value)
{
    static const struct option_row rows[] = {
        {"--call-site", option_switch, offsetof(UtraceReader, shows_sites), NULL}, {0}};
    const struct option_table tables[] = {{read_option_rows, &reader->options},
                                          {last_option_rows, &reader->options.filter},
                                          {rows, reader},
                                          {0}};
    const uint32_t number = value ? table_add(&reader->words, value, strlen(value)) : 0;
    if (number == TABLE_NONE)
        return diag_no_memory(&reader->opening.diag);
    return option_set(tables, name, value ? table_key(&reader->words, number, NULL) : NULL,
                      &reader->opening.diag);
}

UtraceReadStatus UtraceReaderOpen(const char *const *paths, size_t pathCount, const UtraceReadOption *options,
                                  size_t optionCount, UtraceListener *listener, void *context,
                                  UtraceReader **reader)
{
    UtraceReader *opened = *reader = malloc(sizeof *opened);
    if (!opened) {
        if (listener)
            listener(context, UTRACE_MESSAGE_ERROR, "out of memory");
        return UTRACE_READ_FAILED;
    }
    *opened = (UtraceReader){1, listener, context, .told_lock = PTHREAD_MUTEX_INITIALIZER,
                             .survey_lock = PTHREAD_MUTEX_INITIALIZER};
    messenger_start(&opened->opening, opened);
    struct diag *diag = &opened->opening.diag;
    bool is_set = true;
    for (size_t i = 0; is_set && i < pathCount; i++)
        is_set = set_option(opened, "--input", paths[i]);
    for (size_t i = 0; is_set && i < optionCount; i++)
        is_set = set_option(opened, options[i].name, options[i].value);
    if (is_set && read_options_finish(&opened->options, diag) &&
        (opened->input = input_open(&opened->options, INPUT_RECORDS, diag)))
        opened->tables = tables_of_trace(opened->input->trace, &opened->options.filter);
    const enum exit_status status = diag_status(diag);
    if (status == EXIT_FAILED || status == EXIT_USAGE) {
        UtraceReaderClose(opened);
        *reader = NULL;
    }
    return (UtraceReadStatus)status;
}

void UtraceReaderClose(UtraceReader *reader)
{
    if (!reader || --reader->users > 0)
        return;
    tables_free(reader->tables);
    input_close(reader->input);
    read_options_release(&reader->options);
    table_release(&reader->words);
    table_release(&reader->told);
    free(reader->opening.error);
    free(reader);
}

UtraceReadStatus UtraceReaderStatus(const UtraceReader *reader)
{
    return reader->is_damaged ? UTRACE_READ_SALVAGED : UTRACE_READ_WHOLE;
}

size_t UtraceReaderTableCount(const UtraceReader *reader)
{
    return reader->tables->all.count;
}

const char *UtraceReaderTableName(const UtraceReader *reader, size_t index)
{
    return reader->tables->all.items[index]->name;
}

UtraceTableKind UtraceReaderTableKind(const UtraceReader *reader, size_t index)
{
    return (UtraceTableKind)reader->tables->all.items[index]->kind;
}

const char *UtraceReaderTableFamily(const UtraceReader *reader, size_t index)
{
    return reader->tables->all.items[index]->struct_name;
}
