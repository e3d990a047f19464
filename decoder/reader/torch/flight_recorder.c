#include "decoder/reader/torch/flight_recorder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#include "decoder/reader/dumps/trace_build.h"
#include "decoder/reader/input/stores.h"
#include "decoder/reader/torch/entries.h"
#include "decoder/reader/torch/pickle.h"
#include "runtime/snapshot/dump_writer.h"
#include "schema/checksum.h"
#include "schema/layout_codec.h"

enum {
    FILE_SIZE_MAX = 256 << 20,
    LANE_ID = 1,
    TID = 1,
};

enum buffer_type {
    TYPE_COLLECTIVE,
    TYPE_MESSAGE,
    TYPES,
};

struct converter {
    struct torch_dump dump;
    uint64_t id;
    int64_t rank;
    bool knows_time;
    uint32_t entry_count;
    ARRAY_OF(uint8_t) bytes;
    struct ut_dump_writer writer;
    struct torch_record record;
    union {
        uint8_t block[UT_BLOCK_MAX];
        struct {
            struct ut_group header;
            struct ut_rank_run runs[(UT_ENTRY_MAX - sizeof(struct ut_group)) / sizeof(struct ut_rank_run)];
        } group;
    };
};

static size_t json_start(const char *text, size_t size)
{
    size_t at = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (at < size && text[at] && strchr(" \t\r\n", text[at]))
        at++;
    return at;
}

/* A job's folder also holds checkpoints and settings in these two forms. */
bool torch_recognises(const void *start, size_t size)
{
    const size_t at = json_start(start, size);
    return (pickle_recognises(start, size) || (at < size && ((const char *)start)[at] == '{')) &&
           (memmem(start, size, "pg_config", 9) || memmem(start, size, "profiling_name", 14));
}

/* The number after the last "rank" in the file's name, or else the last number in it. -1 if there is none. */
static int64_t rank_in_name(const char *path)
{
    const char *name = basename(path);
    int64_t rank = -1;
    bool is_labelled = false;
    for (const char *at = name; *(at += strcspn(at, "0123456789"));) {
        const char *before = at - (at > name && strchr("_-.= ", at[-1]));
        const bool has_label = before - name >= 4 && strncasecmp(before - 4, "rank", 4) == 0;
        char *end;
        const long long number = strtoll(at, &end, 10);
        if (has_label || !is_labelled)
            rank = number < TORCH_RANKS_MAX ? number : -1;
        is_labelled |= has_label;
        at = end;
    }
    return rank;
}

static bool take_bytes(void *context, const void *bytes, size_t size)
{
    struct converter *converter = context;
    if (!ARRAY_RESERVE(&converter->bytes, converter->bytes.count + size) || !converter->bytes.items)
        return false;
    memcpy(converter->bytes.items + converter->bytes.count, bytes, size);
    converter->bytes.count += size;
    return true;
}

static void write_entry(struct converter *converter, enum ut_entry_kind kind, const void *body, size_t size)
{
    ut_dump_writer_entry(&converter->writer, kind, kind >= UT_ENTRY_LAYOUT ? ++converter->entry_count : 0,
                         body, (uint32_t)size);
}

static bool name_values(struct ut_field *field, const char *const *names, uint32_t count)
{
    field->naming = UT_NAMING_ENUM;
    field->enum_name = strdup(field->name);
    field->values = calloc(count, sizeof *field->values);
    for (; field->values && field->value_count < count; field->value_count++) {
        field->values[field->value_count] =
            (struct ut_named_value){field->value_count, strdup(names[field->value_count])};
        if (!field->values[field->value_count].name)
            return false;
    }
    return field->values && field->enum_name;
}

#define FIELD(member, type, role)                                                                            \
    {                                                                                                        \
#member, UT_TYPE_##type, UT_ROLE_##role, offsetof(struct torch_record, member),                      \
            sizeof((struct torch_record *)NULL)->member                                                      \
    }

/* A message's call names its two ranks, in an order that differs between the ends. */
static bool write_layout(struct converter *converter, enum buffer_type type)
{
    static const char *const phases[] = {"issued",    "started", "finished",    "failed",
                                         "posted",    "waiting", "waiting_any", "polling",
                                         "cancelled", "queued",  "entered",     "left"};
    static const char *const directions[] = {"send", "receive"};
    static const struct {
        const char *name;
        enum ut_type type;
        enum ut_role role;
        uint32_t offset;
        uint32_t size;
    } fields[] = {
        FIELD(group, CHAR, GROUP),          FIELD(seq, UINT64, SEQUENCE),   FIELD(phase, UINT8, PHASE),
        FIELD(direction, UINT8, DIRECTION), FIELD(peer, INT32, PEER),       FIELD(call, CHAR, MATCH),
        FIELD(dtype, CHAR, MATCH),          FIELD(elements, UINT64, MATCH), FIELD(input_sizes, CHAR, NONE),
        FIELD(output_sizes, CHAR, NONE),    FIELD(record_id, UINT64, NONE), FIELD(stack, STRING, SITE),
    };
    struct ut_layout *layout = ut_layout_create(type == TYPE_MESSAGE ? "message" : "collective");
    bool good = layout != NULL;
    for (size_t i = 0; good && i < COUNT_OF(fields); i++) {
        const enum ut_role role = fields[i].role;
        const bool is_text = fields[i].type == UT_TYPE_CHAR;
        if (type == TYPE_COLLECTIVE && (role == UT_ROLE_PEER || role == UT_ROLE_DIRECTION))
            continue;
        struct ut_field field = {
            .name = strdup(fields[i].name),
            .type = fields[i].type,
            .show = is_text ? UT_SHOW_CHAR : UT_SHOW_DEC,
            .role = type == TYPE_MESSAGE && strcmp(fields[i].name, "call") == 0 ? UT_ROLE_NONE : role,
            .is_array = is_text,
            .count = is_text ? fields[i].size : 1,
            .declared_offset = fields[i].offset,
        };
        good = field.name && (role != UT_ROLE_PHASE || name_values(&field, phases, COUNT_OF(phases))) &&
               (role != UT_ROLE_DIRECTION || name_values(&field, directions, COUNT_OF(directions)));
        if (good)
            good = !ut_layout_add(layout, &field);
        else
            ut_field_release(&field);
    }
    if (good)
        write_entry(converter, UT_ENTRY_LAYOUT, converter->block,
                    ut_layout_encode(layout, converter->block, sizeof converter->block));
    ut_layout_free(layout);
    return good;
}

static void write_pair(struct converter *converter, const char *key, int64_t value)
{
    char body[64];
    write_entry(converter, UT_ENTRY_PAIR, body,
                (size_t)snprintf(body, sizeof body, "%s%c%lld", key, 0, (long long)value) + 1);
}

static void write_group(struct converter *converter, const char *name, const torch_ranks *ranks)
{
    struct ut_rank_run *runs = converter->group.runs;
    size_t count = 0;
    converter->group.header = (struct ut_group){0};
    snprintf(converter->group.header.name, sizeof converter->group.header.name, "%s", name);
    for (size_t i = 0; i < ranks->count; i++) {
        const int32_t stride = i > 0 ? (int32_t)ranks->items[i] - (int32_t)ranks->items[i - 1] : 0;
        if (count > 0 && (runs[count - 1].count == 1 || runs[count - 1].stride == stride))
            runs[count - 1] = (struct ut_rank_run){runs[count - 1].first, runs[count - 1].count + 1, stride};
        else if (count == COUNT_OF(converter->group.runs))
            return;
        else
            runs[count++] = (struct ut_rank_run){ranks->items[i], 1, 1};
    }
    if (count > 0)
        write_entry(converter, UT_ENTRY_GROUP, &converter->group,
                    sizeof(struct ut_group) + count * sizeof *runs);
}

/* The counter is the time itself. */
static bool write_description(struct converter *converter)
{
    const struct torch_dump *dump = &converter->dump;
    const int64_t first_ns = dump->steps.count > 0 ? dump->steps.items[0].time_ns : dump->taken_ns;
    const struct ut_process process = {.ring_id = converter->id, .created_ns = first_ns, .name = "pytorch"};
    const struct ut_cause cause = {dump->taken_ns, 0, UT_REASON_OUTSIDE,
                                   converter->knows_time ? UT_LIVENESS_ALIVE : UT_LIVENESS_UNKNOWN,
                                   "pytorch"};
    const struct ut_anchor anchor = {1, (uint64_t)first_ns, first_ns, first_ns, first_ns};
    write_entry(converter, UT_ENTRY_PROCESS, &process, sizeof process);
    write_entry(converter, UT_ENTRY_CAUSE, &cause, sizeof cause);
    write_entry(converter, UT_ENTRY_STATUS, &(struct ut_status){0}, sizeof(struct ut_status));
    write_entry(converter, UT_ENTRY_ANCHORS, &anchor, sizeof anchor);
    if (!write_layout(converter, TYPE_COLLECTIVE) || !write_layout(converter, TYPE_MESSAGE))
        return false;
    if (converter->rank >= 0)
        write_pair(converter, "rank", converter->rank);
    if (dump->world_size > 0)
        write_pair(converter, "world_size", dump->world_size);
    /* The world's name is "0" in the entries, whatever gloo calls it in its list of groups. */
    for (uint32_t i = 0; i < table_count(&dump->groups); i++) {
        const char *name = table_key(&dump->groups, i, NULL);
        if (*name || dump->world_size > 0)
            write_group(converter, *name ? name : "0", table_value(&dump->groups, i));
    }
    ut_dump_writer_end_block(&converter->writer);
    return true;
}

/* A gap in the entries becomes a gap in the lane. Returns the number of slots. */
static uint64_t write_records(struct converter *converter)
{
    const struct torch_dump *dump = &converter->dump;
    uint64_t next = 0;
    for (size_t i = 0; i < dump->steps.count;) {
        size_t size = 0;
        uint32_t count = 0;
        next += dump->steps.items[i].follows_a_gap;
        do {
            const struct torch_step *step = &dump->steps.items[i++];
            const uint32_t type = step->peer >= 0 ? TYPE_MESSAGE : TYPE_COLLECTIVE;
            const struct ut_record_header header = {(uint64_t)step->time_ns, 0,
                                                    TID | type << UT_ORIGIN_TYPE_SHIFT,
                                                    torch_record_fill(&converter->record, dump->tree, step)};
            memcpy(converter->block + size, &header, sizeof header);
            memcpy(converter->block + size + sizeof header, &converter->record, header.length);
            size += sizeof header + header.length;
            count++;
        } while (i < dump->steps.count && !dump->steps.items[i].follows_a_gap &&
                 size + sizeof(struct ut_record_header) + sizeof converter->record <=
                     sizeof converter->block);
        ut_dump_writer_records(&converter->writer, LANE_ID, next, count, converter->block, size);
        next += count;
    }
    return next + dump->has_lost_all;
}

static bool convert(struct converter *converter)
{
    const struct torch_dump *dump = &converter->dump;
    struct {
        struct ut_lane_info info;
        struct ut_lane_counts counts;
    } lane = {.info = {.id = LANE_ID,
                       .object = {.handle = 1,
                                  .name = "flight_recorder",
                                  .layout_ids = {1 + TYPE_COLLECTIVE, 1 + TYPE_MESSAGE},
                                  .payload_size = sizeof(struct torch_record)},
                       .thread_name = "pytorch",
                       .tid = TID,
                       .slot_count = (uint32_t)MAX(dump->steps.count, 1),
                       .node = UT_NODE_UNKNOWN,
                       .writer_node = UT_NODE_UNKNOWN}};
    ut_dump_writer_start(&converter->writer, converter->id, take_bytes, converter);
    if (!write_description(converter))
        return false;
    write_entry(converter, UT_ENTRY_LANE, &lane.info, sizeof lane.info);
    lane.counts.written = write_records(converter);
    lane.counts.kept = dump->steps.count;
    lane.counts.overwritten = lane.counts.written - lane.counts.kept;
    if (dump->steps.count > 0) {
        lane.counts.oldest_counter = (uint64_t)dump->steps.items[0].time_ns;
        lane.counts.newest_counter = (uint64_t)dump->steps.items[dump->steps.count - 1].time_ns;
    }
    write_entry(converter, UT_ENTRY_LANE_END, &lane, sizeof lane);
    ut_dump_writer_end_block(&converter->writer);
    write_entry(converter, UT_ENTRY_END, &(struct ut_dump_end){0}, sizeof(struct ut_dump_end));
    return ut_dump_writer_finish(&converter->writer);
}

static int64_t ns_of(struct timespec time)
{
    return MIN(MAX(time.tv_sec, 0), INT64_MAX / 1000000000 - 1) * 1000000000 + time.tv_nsec;
}

/* Where the file's time is unknown, or older than its entries, the dump is only known to precede this moment.
 */
static const char *read_dump(struct converter *converter, const struct tree *tree, const char *path)
{
    struct torch_dump *dump = &converter->dump;
    struct stat status;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    converter->knows_time = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    *dump =
        (struct torch_dump){.tree = tree, .taken_ns = ns_of(converter->knows_time ? status.st_mtim : now)};
    const char *fault = torch_dump_read(dump);
    const int64_t newest_ns = dump->steps.count > 0 ? dump->steps.items[dump->steps.count - 1].time_ns : 0;
    /* A file's time is coarser than the entries'. */
    if (dump->taken_ns < newest_ns - 1000000000) {
        converter->knows_time = false;
        dump->taken_ns = ns_of(now);
    }
    return fault;
}

static void add_bytes(struct trace *trace, const char *name, const char *bytes, size_t size)
{
    struct tree tree = {0};
    struct converter *converter = calloc(1, sizeof *converter);
    const size_t at = json_start(bytes, size);
    const bool is_read = pickle_recognises(bytes, size) ? pickle_read(&tree, bytes, size)
                                                        : tree_read_json(&tree, bytes + at, size - at);
    const char *fault = !is_read    ? tree.fault
                        : converter ? read_dump(converter, &tree, name)
                                    : "out of memory";
    if (fault) {
        diag_damage(trace->diag, "%s: PyTorch's flight recorder: %s", name, fault);
    } else {
        converter->rank = rank_in_name(name);
        converter->id = ut_hash(bytes, size) + (uint64_t)converter->rank;
        if (converter->rank < 0)
            diag_warning(trace->diag, "%s: its name holds no rank, and PyTorch records that nowhere else",
                         name);
        if (convert(converter))
            trace_add_dump_bytes(trace, name, converter->bytes.items, converter->bytes.count);
        else
            diag_no_memory(trace->diag);
    }
    if (converter) {
        torch_dump_release(&converter->dump);
        free(converter->bytes.items);
    }
    free(converter);
    tree_release(&tree);
}

void torch_add_store(struct trace *trace, uint32_t store)
{
    const uint64_t size = stores_size(trace->stores, store);
    char *name = strdup(stores_name(trace->stores, store));
    char *bytes = name && size <= FILE_SIZE_MAX ? malloc(size + 1) : NULL;
    const ssize_t got = bytes ? stores_read(trace->stores, store, 0, bytes, size) : 0;
    if (name && size > FILE_SIZE_MAX)
        diag_damage(trace->diag, "%s: PyTorch's flight recorder: it is larger than 256 MiB", name);
    else if (!bytes)
        diag_no_memory(trace->diag);
    else if (got < 0)
        diag_damage(trace->diag, "%s: cannot read: %s", name, strerror(errno));
    else
        add_bytes(trace, name, bytes, (size_t)got);
    free(bytes);
    free(name);
}
