/* Splits a section into records, sorts them by plugin, and finds its footing again after damage. */
#include <inttypes.h>

#include "decoder/reader/htrace/scan.h"

enum {
    PREFIX_SIZE = sizeof(uint32_t),
    NAME_MAX_SIZE = 4096,
    /* Writers use eight. The limit keeps the search for the next record linear. */
    ENVELOPE_FIELDS_MAX = 32,
    PROBE_READ_SIZE = 256,
};

enum {
    ENVELOPE_NAME = WIRE_TAG(1, UT_WIRE_LEN),
    ENVELOPE_PAYLOAD = WIRE_TAG(3, UT_WIRE_LEN),
    ENVELOPE_VERSION = WIRE_TAG(7, UT_WIRE_LEN),
};

struct envelope {
    struct htrace_field name;
    struct htrace_field payload;
    struct htrace_field version;
};

/* False if it is malformed; `envelope` then has what came before the fault. */
static bool read_envelope(struct store_window *window, struct htrace_span message, struct envelope *envelope)
{
    *envelope = (struct envelope){0};
    struct htrace_field field = {0};
    for (int count = 0; count < ENVELOPE_FIELDS_MAX && htrace_next_field(window, &message, &field); count++) {
        if (field.tag == ENVELOPE_NAME && field.value > NAME_MAX_SIZE)
            return false;
        /* The first counts: what follows a damaged record's payload can be anything. */
        if (field.tag == ENVELOPE_NAME && !envelope->name.tag)
            envelope->name = field;
        else if (field.tag == ENVELOPE_PAYLOAD && !envelope->payload.tag)
            envelope->payload = field;
        else if (field.tag == ENVELOPE_VERSION)
            envelope->version = field;
    }
    return message.start == message.end && !field.is_cut;
}

/* An envelope goes on after its payload. The window is kept from jumping there and back. */
static bool read_whole_envelope(struct store_window *window, struct htrace_span record,
                                struct envelope *envelope)
{
    if (htrace_span_size(record) <= window->read_size / 4)
        return store_window_view(window, record.start, htrace_span_size(record)) &&
               read_envelope(window, record, envelope);
    struct store_window probe = store_window_on(window->store, PROBE_READ_SIZE);
    const bool is_whole = read_envelope(&probe, record, envelope);
    store_window_release(&probe);
    return is_whole;
}

/* The bytes that the length at `offset` claims. False if the file does not have them. */
static bool read_prefix(struct store_window *window, uint64_t offset, struct htrace_span *record)
{
    const uint64_t left = window->store->size - offset;
    const uint8_t *bytes = left >= PREFIX_SIZE ? store_window_view(window, offset, PREFIX_SIZE) : NULL;
    if (!bytes)
        return false;
    uint32_t length;
    memcpy(&length, bytes, sizeof length);
    *record = (struct htrace_span){offset + PREFIX_SIZE, offset + PREFIX_SIZE + length};
    return length <= left - PREFIX_SIZE;
}

static bool is_ftrace_plugin(struct wire_reader name)
{
    static const char plain[] = "ftrace-plugin", library[] = "libftrace_plugin.z.so";
    const size_t size = wire_size(name);
    return (size == strlen(plain) && memcmp(name.next, plain, size) == 0) ||
           (size >= strlen(library) && memcmp(name.end - strlen(library), library, strlen(library)) == 0);
}

static void count_record(struct htrace *file, struct store_window *window, const struct envelope *envelope,
                         struct wire_reader name)
{
    struct htrace_plugin *plugin = table_put(&file->plugins, name.next, wire_size(name));
    if (!plugin) {
        windowed_store_no_memory(&file->store);
        return;
    }
    plugin->records++;
    plugin->payload_bytes += htrace_span_size(envelope->payload.content);
    struct wire_reader version;
    if (!*plugin->version && htrace_load_field(window, &envelope->version, &version))
        htrace_copy_text(plugin->version, sizeof plugin->version, version);
}

/* Returns where the record ends, or 0 if there is no whole one at `offset`. */
static uint64_t scan_whole_record(struct htrace *file, struct store_window *window, uint64_t offset)
{
    struct htrace_span record, following;
    if (!read_prefix(window, offset, &record))
        return 0;
    /* One empty record is legal. A run of them is a stretch of zeros. */
    if (record.start == record.end)
        return read_prefix(window, record.end, &following) && following.start == following.end ? 0
                                                                                               : record.end;
    struct envelope envelope;
    struct wire_reader name;
    if (!read_whole_envelope(window, record, &envelope) || !htrace_load_field(window, &envelope.name, &name))
        return 0;
    const bool is_ftrace = is_ftrace_plugin(name);
    count_record(file, window, &envelope, name);
    if (is_ftrace)
        htrace_scan_result(file, window, envelope.payload.content, false);
    return record.end;
}

/* Stricter than scan_whole_record, so that bytes from within a record are not taken for one. */
static bool looks_like_record(struct store_window *window, struct store_window *probe, uint64_t offset)
{
    struct htrace_span record;
    if (!read_prefix(window, offset, &record) || htrace_span_size(record) < 4)
        return false;
    const uint8_t *start = store_window_view(window, offset, PREFIX_SIZE + 2);
    if (!start || start[PREFIX_SIZE] != ENVELOPE_NAME || start[PREFIX_SIZE + 1] == 0)
        return false;
    struct envelope envelope;
    struct wire_reader name;
    if (!read_envelope(probe, record, &envelope) || !envelope.payload.tag ||
        !htrace_load_field(probe, &envelope.name, &name))
        return false;
    while (name.next < name.end && *name.next >= ' ' && *name.next < 0x7f)
        name.next++;
    return wire_is_done(&name);
}

/* The next record or header after `offset`, or the end of the file. */
static uint64_t find_footing(struct store_window *window, uint64_t offset)
{
    struct store_window probe = store_window_on(window->store, PROBE_READ_SIZE);
    do
        offset++;
    while (offset < window->store->size && !window->store->failed && !htrace_header_is_at(window, offset) &&
           !looks_like_record(window, &probe, offset));
    store_window_release(&probe);
    return offset;
}

/* Keeps the whole events at the front of a broken record, and returns where to go on. */
static uint64_t salvage_record(struct htrace *file, struct store_window *window, uint64_t offset)
{
    struct htrace_span record;
    const bool fits = read_prefix(window, offset, &record);
    const uint64_t end = find_footing(window, offset);
    const uint64_t events_before = file->events;
    struct envelope envelope;
    struct wire_reader name;
    read_envelope(window, (struct htrace_span){MIN(offset + PREFIX_SIZE, end), end}, &envelope);
    if (htrace_load_field(window, &envelope.name, &name) && is_ftrace_plugin(name))
        htrace_scan_result(file, window, envelope.payload.content, true);
    if (!file->store.failed)
        diag_damage(file->store.diag,
                    "%s: %s at byte %" PRIu64 ": the %" PRIu64 " bytes from there are lost, but for %" PRIu64
                    " ftrace events",
                    file->store.name,
                    !fits && end == file->store.size ? "cut short in the record" : "damaged record", offset,
                    end - offset, file->events - events_before);
    return end;
}

uint64_t htrace_scan_record(struct htrace *file, struct store_window *window, struct htrace_section *section,
                            uint64_t offset)
{
    const uint64_t end = scan_whole_record(file, window, offset);
    section->records += end != 0;
    section->damaged |= end == 0;
    return end != 0 ? end : salvage_record(file, window, offset);
}
