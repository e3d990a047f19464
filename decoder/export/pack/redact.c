#include "decoder/export/pack/redact.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    ALIAS_SIZE = 32,
    NUMBER_DIGITS_MAX = 10,
};

static const char *const alias_keys[ALIAS_KINDS] = {"host", "job", "device", "attempt"};
static const char marker[] = "redacted\0yes";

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

/* `room` is by how much the block may still grow. An entry that needs more is left out. */
static void put(struct ut_dump_writer *writer, size_t *room, struct ut_entry_header header, const void *body)
{
    if (ut_entry_span(header.size) > *room)
        return;
    *room -= ut_entry_span(header.size);
    ut_dump_writer_entry(writer, header.kind, header.id, body, header.size);
}

static bool put_process(struct redaction *redaction, struct ut_dump_writer *writer, size_t *room,
                        const uint8_t *body)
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
    put(writer, room, (struct ut_entry_header){sizeof process, UT_ENTRY_PROCESS, 0}, &process);
    put(writer, room, (struct ut_entry_header){sizeof marker, UT_ENTRY_PAIR, 0}, marker);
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
static bool put_pair(struct redaction *redaction, struct ut_dump_writer *writer, size_t *room,
                     struct ut_entry_header header, const char *key)
{
    static const char *const numbers[] = {"rank", "world_size", "host_pid", "job", "device", "attempt"};
    const size_t key_size = strnlen(key, header.size) + 1;
    if (key_size >= header.size)
        return true;
    const char *value = key + key_size;
    const size_t length = strnlen(value, header.size - key_size);
    char kept[ALIAS_SIZE] = "";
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
        put(writer, room, header, pair);
    }
    return true;
}

bool redact_entries(struct redaction *redaction, const uint8_t *entries, uint32_t size,
                    struct ut_dump_writer *writer)
{
    size_t room = UT_BLOCK_MAX - size;
    bool going = true;
    struct ut_entry_header header;
    for (uint32_t at = 0; going && size - at >= sizeof header; at += (uint32_t)ut_entry_span(header.size)) {
        memcpy(&header, entries + at, sizeof header);
        if (ut_entry_span(header.size) > size - at)
            break;
        const uint8_t *body = entries + at + sizeof header;
        room += ut_entry_span(header.size);
        if (header.kind == UT_ENTRY_PROCESS)
            going = header.size < sizeof(struct ut_process) || put_process(redaction, writer, &room, body);
        else if (header.kind == UT_ENTRY_PAIR)
            going = put_pair(redaction, writer, &room, header, (const char *)body);
        else if (header.kind != UT_ENTRY_STACK)
            put(writer, &room, header, body);
    }
    /* An empty block would not be written, and readers would take the gap for damage. */
    if (writer->entries_size == 0)
        ut_dump_writer_entry(writer, UT_ENTRY_PAIR, 0, marker, sizeof marker);
    return going;
}
