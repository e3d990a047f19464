#include "tests/support/fake_rank.h"

#include <stdio.h>
#include <stdlib.h>

#include "schema/layout_codec.h"

enum {
    LAYOUT_ID = 1,
    RECORDS_PER_BLOCK = 512,
};

static const int64_t DATE_NS = INT64_C(1800000000) * FAKE_SECOND;
static const int64_t UPTIME_NS = 1000 * FAKE_SECOND;

static struct ut_dump_writer writer;
static struct fake_bytes dump;

static void insist(bool condition)
{
    if (!condition)
        abort();
}

void fake_record(struct fake_rank *rank, unsigned lane, struct fake_record record)
{
    insist(ARRAY_PUSH(&rank->lanes[lane].records, record));
}

void fake_declare(struct fake_rank *rank, uint64_t id, const struct rank_set *members)
{
    insist(ARRAY_PUSH(&rank->groups, (struct fake_group){id, members}));
}

void fake_release(struct fake_rank *rank)
{
    for (size_t i = 0; i < FAKE_LANES; i++)
        free(rank->lanes[i].records.items);
    free(rank->groups.items);
    *rank = (struct fake_rank){0};
}

static bool take_bytes(void *context, const void *bytes, size_t size)
{
    (void)context;
    insist(ARRAY_RESERVE(&dump, dump.count + size) && dump.items);
    memcpy(dump.items + dump.count, bytes, size);
    dump.count += size;
    return true;
}

static void write_layout(bool has_all_roles)
{
    static const struct {
        const char *name;
        enum ut_type type;
        enum ut_role role;
    } fields[] = {
        {"group", UT_TYPE_UINT64, UT_ROLE_GROUP}, {"sequence", UT_TYPE_UINT64, UT_ROLE_SEQUENCE},
        {"phase", UT_TYPE_UINT32, UT_ROLE_PHASE}, {"root", UT_TYPE_UINT32, UT_ROLE_MATCH},
        {"peer", UT_TYPE_INT32, UT_ROLE_PEER},    {"direction", UT_TYPE_UINT16, UT_ROLE_DIRECTION},
        {"tag", UT_TYPE_INT8, UT_ROLE_TAG},       {"member", UT_TYPE_UINT8, UT_ROLE_RANK},
    };
    static uint8_t encoded[2][1024];
    static size_t size;
    for (int all = size ? 2 : 0; all < 2; all++) {
        struct ut_layout *layout = ut_layout_create("step");
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            struct ut_field field = {.name = strdup(fields[i].name),
                                     .type = fields[i].type,
                                     .role =
                                         all || fields[i].role < UT_ROLE_TAG ? fields[i].role : UT_ROLE_NONE,
                                     .count = 1,
                                     .declared_offset = UT_NO_OFFSET};
            insist(layout && !ut_layout_add(layout, &field));
        }
        size = ut_layout_encode(layout, encoded[all], sizeof *encoded);
        ut_layout_free(layout);
    }
    ut_dump_writer_entry(&writer, UT_ENTRY_LAYOUT, LAYOUT_ID, encoded[has_all_roles], (uint32_t)size);
}

static void write_pair(uint32_t id, const char *key, const char *text, uint32_t number)
{
    char body[128];
    const int size = text ? snprintf(body, sizeof body, "%s%c%s", key, 0, text)
                          : snprintf(body, sizeof body, "%s%c%u", key, 0, number);
    ut_dump_writer_entry(&writer, UT_ENTRY_PAIR, id, body, (uint32_t)size + 1);
}

static void write_group(uint32_t id, const struct fake_group *group)
{
    static struct {
        struct ut_group header;
        struct ut_rank_run runs[2048];
    } body;
    body.header.group = group->id;
    uint32_t count = 0;
    for (size_t i = 0; i < group->members->count; i++) {
        const uint32_t rank = group->members->items[i];
        struct ut_rank_run *run = &body.runs[count ? count - 1 : 0];
        if (count > 0 && run->count == 1)
            run->stride = (int32_t)(rank - run->first);
        if (count > 0 && rank == run->first + run->count * (uint32_t)run->stride)
            run->count++;
        else
            body.runs[count++] = (struct ut_rank_run){rank, 1, 1};
        insist(count < COUNT_OF(body.runs));
    }
    ut_dump_writer_entry(&writer, UT_ENTRY_GROUP, id, &body,
                         (uint32_t)(sizeof body.header + count * sizeof *body.runs));
}

static void write_description(const struct fake_rank *rank, int64_t time_ns, enum fake_state state)
{
    const int64_t start_ns = DATE_NS + rank->start_ns;
    struct ut_process process = {.ring_id = rank->pid,
                                 .created_ns = start_ns,
                                 .pid = rank->pid,
                                 .parent_pid = rank->parent_pid,
                                 .name = "train"};
    snprintf(process.host, sizeof process.host, "node%u", rank->host);
    const struct ut_cause causes[] = {
        [FAKE_ALIVE] = {start_ns + time_ns, 0, UT_REASON_OUTSIDE, UT_LIVENESS_ALIVE, ""},
        [FAKE_STOPPED] = {start_ns + time_ns, 0, UT_REASON_OUTSIDE, UT_LIVENESS_ALIVE, "stopped"},
        [FAKE_DEAD] = {start_ns + time_ns, 0, UT_REASON_OUTSIDE, UT_LIVENESS_DEAD, ""},
        [FAKE_REPORTING] = {start_ns + time_ns, rank->pid, UT_REASON_EVENT, UT_LIVENESS_ALIVE, "timeout"},
    };
    const struct ut_status status = {.dropped_records = rank->dropped_records,
                                     .forked = rank->is_forked,
                                     .fault_signal = state == FAKE_DEAD ? rank->signal : 0,
                                     .fault_counter = (uint64_t)(UPTIME_NS + rank->signal_ns),
                                     .exited = state == FAKE_DEAD && rank->exit_status != 0,
                                     .exit_status = rank->exit_status};
    const int64_t boot_ns = 100 * UPTIME_NS + rank->start_ns;
    const struct ut_anchor anchor = {1, (uint64_t)UPTIME_NS, boot_ns, boot_ns, start_ns};
    ut_dump_writer_entry(&writer, UT_ENTRY_PROCESS, 0, &process, sizeof process);
    ut_dump_writer_entry(&writer, UT_ENTRY_CAUSE, 0, &causes[state], sizeof *causes);
    ut_dump_writer_entry(&writer, UT_ENTRY_STATUS, 0, &status, sizeof status);
    ut_dump_writer_entry(&writer, UT_ENTRY_ANCHORS, 0, &anchor, sizeof anchor);
    write_layout(rank->has_all_roles);
    uint32_t id = LAYOUT_ID;
    if (rank->rank != UINT32_MAX)
        write_pair(++id, "rank", NULL, rank->rank);
    write_pair(++id, "attempt", NULL, rank->attempt);
    if (rank->world_size > 0)
        write_pair(++id, "world_size", NULL, rank->world_size);
    if (rank->job)
        write_pair(++id, "job", rank->job, 0);
    for (size_t i = 0; i < rank->groups.count; i++)
        write_group(++id, &rank->groups.items[i]);
    for (size_t i = 0; i < COUNT_OF(rank->memberships) && rank->memberships[i].size > 0; i++)
        ut_dump_writer_entry(&writer, UT_ENTRY_MEMBERSHIP, ++id, &rank->memberships[i],
                             sizeof *rank->memberships);
    ut_dump_writer_end_block(&writer);
}

static uint64_t counter_of(const struct fake_record *record)
{
    return (uint64_t)(UPTIME_NS + record->time_ns);
}

static size_t count_until(const struct fake_lane *lane, int64_t time_ns)
{
    size_t count = lane->records.count;
    while (count > 0 && lane->records.items[count - 1].time_ns > time_ns)
        count--;
    return count;
}

static void write_lane(const struct fake_rank *rank, unsigned number, int64_t time_ns,
                       uint64_t reclaimed_counter)
{
    const struct fake_record *records = rank->lanes[number].records.items;
    const size_t written = count_until(&rank->lanes[number], time_ns);
    const size_t first = written > rank->slot_count ? written - rank->slot_count : 0;
    struct {
        struct ut_lane_info info;
        struct ut_lane_counts counts;
    } end = {
        {.id = number + 1,
         .object = {.handle = 1,
                    .name = "comm",
                    .layout_ids = {LAYOUT_ID},
                    .payload_size = sizeof(struct fake_step)},
         .thread_name = "worker",
         .tid = number ? rank->pid + number : 0,
         .flags = number ? 0 : UT_LANE_SHARED,
         .slot_count = rank->slot_count,
         .reclaimed_counter = reclaimed_counter},
        {.written = written, .kept = written - first, .overwritten = first},
    };
    if (written > 0) {
        end.counts.oldest_counter = counter_of(&records[first]);
        end.counts.newest_counter = counter_of(&records[written - 1]);
        ut_dump_writer_entry(&writer, UT_ENTRY_LANE, 0, &end.info, sizeof end.info);
    }
    for (size_t next = first; next < written;) {
        static struct {
            struct ut_record_header header;
            struct fake_step step;
        } block[RECORDS_PER_BLOCK];
        uint32_t count = 0;
        for (; count < RECORDS_PER_BLOCK && next < written; count++, next++) {
            const uint32_t origin = (rank->pid + number) | (uint32_t)records[next].is_noise
                                                               << UT_ORIGIN_TYPE_SHIFT;
            block[count].header =
                (struct ut_record_header){counter_of(&records[next]), 0, origin, sizeof(struct fake_step)};
            block[count].step = records[next].step;
        }
        ut_dump_writer_records(&writer, end.info.id, next - count, count, block, count * sizeof *block);
    }
    ut_dump_writer_entry(&writer, UT_ENTRY_LANE_END, 0, &end, sizeof end);
}

struct fake_bytes *fake_dump(const struct fake_rank *rank, int64_t time_ns, enum fake_state state)
{
    dump.count = 0;
    ut_dump_writer_start(&writer, (uint64_t)time_ns * 4 + state + ((uint64_t)rank->pid << 44), take_bytes,
                         NULL);
    write_description(rank, time_ns, state);
    uint64_t reclaimed_counter = 0;
    for (unsigned number = FAKE_LANES; number-- > 0;) {
        const struct fake_lane *lane = &rank->lanes[number];
        const size_t count = count_until(lane, time_ns);
        if (lane->is_reclaimed && count > 0 &&
            counter_of(&lane->records.items[count - 1]) > reclaimed_counter)
            reclaimed_counter = counter_of(&lane->records.items[count - 1]);
        if (number == 0 || (count > 0 && !lane->is_reclaimed))
            write_lane(rank, number, time_ns, number == 0 ? reclaimed_counter : 0);
    }
    ut_dump_writer_end_block(&writer);
    ut_dump_writer_entry(&writer, UT_ENTRY_END, 0, &(struct ut_dump_end){0}, sizeof(struct ut_dump_end));
    insist(ut_dump_writer_finish(&writer));
    return &dump;
}

void fake_save(const struct fake_bytes *bytes, const char *path)
{
    FILE *file = fopen(path, "wb");
    insist(file && fwrite(bytes->items, 1, bytes->count, file) == bytes->count && fclose(file) == 0);
}
