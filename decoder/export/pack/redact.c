#include "decoder/export/pack/redact.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "schema/call_site_format.h"

enum {
    ALIAS_SIZE = 32,
    NUMBER_DIGITS_MAX = 10,
};

static const char *const alias_keys[ALIAS_KINDS] = {"host", "job", "device", "attempt"};
static const char marker[] = UT_PAIR_REDACTED "\0yes";

void redaction_release(struct redaction *redaction)
{
    for (size_t i = 0; i < ALIAS_KINDS; i++)
        table_release(&redaction->aliases[i]);
}

static bool make_alias(struct redaction *redaction, enum alias_kind kind, const char *name, size_t length,
                       char alias[ALIAS_SIZE])
{
    const uint32_t number = table_add(&redaction->aliases[kind], name, length);
    snprintf(alias, ALIAS_SIZE, "%s-%" PRIu32, alias_keys[kind], number + 1);
    return number != TABLE_NONE;
}

static bool put_process(struct redaction *redaction, struct ut_dump_writer *writer, const uint8_t *body)
{
    struct ut_process process;
    memcpy(&process, body, sizeof process);
    ut_process_terminate_strings(&process);
    const size_t program = strcspn(process.command, " ");
    memset(process.command + program, 0, sizeof process.command - program);
    char alias[ALIAS_SIZE] = "";
    if (!make_alias(redaction, ALIAS_HOST, process.host, strlen(process.host), alias))
        return false;
    memset(process.host, 0, sizeof process.host);
    memcpy(process.host, alias, sizeof alias);
    ut_dump_writer_entry(writer, UT_ENTRY_PROCESS, 0, &process, sizeof process);
    ut_dump_writer_entry(writer, UT_ENTRY_PAIR, 0, marker, sizeof marker);
    return true;
}

static bool is_number(const char *text, size_t length)
{
    size_t digits = 0;
    while (digits < length && text[digits] >= '0' && text[digits] <= '9')
        digits++;
    return digits == length && length > 0 && length <= NUMBER_DIGITS_MAX;
}

/* Only the keys that utrace itself reasons with stay. Even the name of another may be private. */
static bool put_pair(struct redaction *redaction, struct ut_dump_writer *writer,
                     struct ut_entry_header header, const char *key)
{
    static const char *const numbers[] = {"rank", "world_size", "host_pid", "job", "device", "attempt"};
    const size_t key_size = strnlen(key, header.size) + 1;
    if (key_size >= header.size)
        return true;
    const char *value = key + key_size;
    const size_t length = strnlen(value, header.size - key_size);
    char kept[ALIAS_SIZE] = "";
    if (strcmp(key, UT_PAIR_FILTERED) == 0)
        strcpy(kept, "yes");
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (strcmp(key, numbers[i]) == 0 && is_number(value, length))
            memcpy(kept, value, length);
    }
    for (enum alias_kind kind = ALIAS_JOB; kind < ALIAS_KINDS && *kept == '\0'; kind++) {
        if (strcmp(key, alias_keys[kind]) == 0 && !make_alias(redaction, kind, value, length, kept))
            return false;
    }
    if (*kept != '\0') {
        char pair[2 * ALIAS_SIZE];
        header.size = (uint32_t)(stpcpy(stpcpy(pair, key) + 1, kept) + 1 - pair);
        ut_dump_writer_entry(writer, header.kind, header.id, pair, header.size);
    }
    return true;
}

bool redact_entry(struct redaction *redaction, struct ut_entry_header header, const uint8_t *body,
                  struct ut_dump_writer *writer)
{
    if (header.kind == UT_ENTRY_PROCESS)
        return header.size < sizeof(struct ut_process) || put_process(redaction, writer, body);
    if (header.kind == UT_ENTRY_PAIR)
        return put_pair(redaction, writer, header, (const char *)body);
    if (header.kind != UT_ENTRY_STACK)
        ut_dump_writer_entry(writer, header.kind, header.id, body, header.size);
    return true;
}
