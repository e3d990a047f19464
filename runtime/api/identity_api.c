/* Calls that say who this process is among others. */
#include <stdlib.h>

#include "runtime/process/errors.h"
#include "runtime/process/identity.h"
#include "runtime/process/lifecycle.h"
#include "runtime/ring/catalog.h"
#include "runtime/system/format.h"
#include "schema/operation_format.h"
#include "utrace.h"

enum {
    RUNS_MAX = (UT_ENTRY_MAX - sizeof(struct ut_group)) / sizeof(struct ut_rank_run)
};

static TraStatus store(enum ut_entry_kind kind, const void *body, uint32_t size, uint32_t key_size)
{
    ut_start();
    struct ut_ring *ring = ut_ring_ensure();
    if (!ring)
        return TRACE_FAILURE;
    if (ut_catalog_replace(ring, kind, body, size, key_size) == 0)
        return ut_fail(TRACE_FAILURE, 0, "the catalog has used its share of UTRACE_BUDGET");
    return TRACE_SUCCESS;
}

TraStatus UtraceSetIdentity(const char *key, const char *value)
{
    if (!key || !value)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot set an identity pair: the %s is null",
                       key ? "value" : "key");
    char body[UT_PAIR_SIZE_MAX];
    const uint32_t size = ut_identity_pair(body, key, strlen(key), value, strlen(value));
    if (size == 0)
        return ut_fail(TRACE_INVALID_PARAM, 0,
                       "a key holds 1 to 63 bytes, and a value up to 1023: cannot set '%s'", key);
    return store(UT_ENTRY_PAIR, body, size, (uint32_t)strlen(key) + 1);
}

static TraStatus set_number(const char *key, uint32_t number)
{
    char value[16];
    ut_format(value, sizeof value, "%u", number);
    return UtraceSetIdentity(key, value);
}

TraStatus UtraceSetGlobalAttr(const TraceGlobalAttr *attr)
{
    if (!attr)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot set the global attributes: they are null");
    if (attr->saveMode != 0)
        return ut_fail(TRACE_UNSUPPORTED, 0, "saveMode %u is not supported: dumps are always local",
                       attr->saveMode);
    const TraStatus status = set_number("device", attr->deviceId);
    return status == TRACE_SUCCESS ? set_number("host_pid", attr->pid) : status;
}

/* The run that starts at `ranks`. */
static struct ut_rank_run take_run(const uint32_t *ranks, uint32_t count)
{
    const int64_t stride = count > 1 ? (int64_t)ranks[1] - ranks[0] : 1;
    struct ut_rank_run run = {ranks[0], 1, (int32_t)stride};
    while (run.count < count && (int64_t)ranks[run.count] - ranks[run.count - 1] == run.stride)
        run.count++;
    return run;
}

TraStatus UtraceDeclareGroup(uint64_t group, const char *name, const uint32_t *ranks, uint32_t count)
{
    struct ut_group head = {.group = group};
    if (!ranks || count == 0)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot declare group %lu: it has no ranks", group);
    if (name && !ut_format(head.name, sizeof head.name, "%s", name))
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot declare group %lu: its name is longer than 63 bytes",
                       group);
    struct {
        struct ut_group head;
        struct ut_rank_run runs[];
    } *body = malloc(sizeof *body + (count < RUNS_MAX ? count : RUNS_MAX) * sizeof(struct ut_rank_run));
    if (!body)
        return ut_fail(TRACE_FAILURE, 0, "cannot declare group %lu: out of memory", group);
    body->head = head;
    uint32_t runs = 0, taken = 0;
    for (; taken < count && runs < RUNS_MAX; taken += body->runs[runs++].count)
        body->runs[runs] = take_run(ranks + taken, count - taken);
    const TraStatus status =
        taken < count
            ? ut_fail(TRACE_INVALID_PARAM, 0,
                      "cannot declare group %lu: its ranks form more than %d even runs", group, RUNS_MAX)
            : store(UT_ENTRY_GROUP, body, (uint32_t)(sizeof head + runs * sizeof(struct ut_rank_run)),
                    sizeof head);
    free(body);
    return status;
}

TraStatus UtraceJoinGroup(uint64_t group, const char *name, uint32_t rank, uint32_t size)
{
    struct ut_membership membership = {{.group = group}, rank, size};
    if (rank >= size)
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot join group %lu: rank %u is not below its size, %u",
                       group, rank, size);
    if (name && !ut_format(membership.group.name, sizeof membership.group.name, "%s", name))
        return ut_fail(TRACE_INVALID_PARAM, 0, "cannot join group %lu: its name is longer than 63 bytes",
                       group);
    return store(UT_ENTRY_MEMBERSHIP, &membership, sizeof membership, offsetof(struct ut_membership, size));
}
