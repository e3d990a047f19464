/* The history of the faulting address: what held it, what lies beside it, and what referred to that. */
#include <stdlib.h>
#include <sys/param.h>

#include "decoder/analysis/explain/findings.h"

enum {
    LINUX_SIGBUS = 7,
    LINUX_SIGSEGV = 11,
    LINUX_SI_KERNEL = 0x80, /* As for an address that is not canonical, which the kernel does not tell. */
    NULL_PAGE_SIZE = 4096,
    STACK_PROBE_MAX = 64 * 1024,
    /* A neighbour is near within its own size, kept between these. A device's pages can have 2 MiB. */
    NEAR_MIN = 4096,
    NEAR_MAX = 2 << 20,
    SMALL_NUMBER_MAX = 1 << 24, /* Up to here, only what is shown in hex is taken for an address. */
    HOLDERS_MAX = 16,
    MENTIONS_MAX = 1000,
};

static bool is_integer(const struct value *value)
{
    return value->type == VALUE_UINT || value->type == VALUE_INT || value->type == VALUE_POINTER;
}

bool address_note_record(struct findings *findings, const struct record *record)
{
    struct address_facts *address = &findings->address;
    if (!record->layout || record->is_track_event || (address->fault && record->time_ns < address->time_ns))
        return true;
    const struct record_type *type = record_type_of(&findings->inquiry->types, record);
    for (uint32_t i = 0; type && i < type->columns.count; i++) {
        if (type->columns.items[i].field->role != UT_ROLE_FAULT_ADDRESS)
            continue;
        inquiry_view(findings->inquiry, record);
        const struct value value = column_value(&type->columns.items[i], &findings->inquiry->view);
        if (!is_integer(&value))
            continue;
        *address = (struct address_facts){ADDRESS_OF_RECORD, value_bits(&value), record->time_ns,
                                          .fault = address->fault};
        return record_keep(&address->fault, record);
    }
    return type;
}

static bool tells_address(const struct ut_status *status)
{
    return (status->fault_signal == LINUX_SIGSEGV || status->fault_signal == LINUX_SIGBUS) &&
           status->fault_code > 0 && status->fault_code != LINUX_SI_KERNEL;
}

void address_choose(struct findings *findings)
{
    struct address_facts *address = &findings->address;
    const struct given_address *given = &findings->inquiry->options->address;
    const struct trace_dump *crash = findings->ending.crash;
    const bool is_signals = crash && tells_address(&crash->status);
    if (!given->is_given && !is_signals)
        return;
    free(address->fault);
    *address = (struct address_facts){.source = given->is_given ? ADDRESS_GIVEN : ADDRESS_OF_SIGNAL,
                                      .value = given->is_given ? given->value : crash->status.fault_address,
                                      .time_ns = findings->ending.time_ns};
}

/* An end alone may give no size. */
static bool holds(const struct span *span, uint64_t address)
{
    return address - span->address < MAX(span->size, 1);
}

static int64_t last_held_ns(const struct span *span, int64_t time_ns)
{
    return span_had_ended(span, time_ns)                              ? span->pair.end_ns
           : span->pair.state == PAIR_UNKNOWN && !span->pair.end.lane ? span->pair.begin_ns
                                                                      : INT64_MAX;
}

static bool replace(struct span **place, const struct span *span)
{
    free(*place);
    return (*place = span_copy(span));
}

static bool note_holder(struct address_facts *address, const struct span *span)
{
    const int64_t held_ns = last_held_ns(span, address->time_ns);
    for (size_t i = 0; i < address->holders.count; i++) {
        const struct span *other = address->holders.items[i];
        const int64_t others_ns = last_held_ns(other, address->time_ns);
        if (other->kind != span->kind || (held_ns == INT64_MAX && others_ns == INT64_MAX))
            continue;
        return held_ns < others_ns || replace(&address->holders.items[i], span);
    }
    return address->holders.count == HOLDERS_MAX ||
           (ARRAY_PUSH(&address->holders, NULL) &&
            replace(&address->holders.items[address->holders.count - 1], span));
}

static uint64_t distance(const struct span *span, uint64_t address)
{
    return address < span->address ? span->address - address : address - span->address - span->size;
}

bool address_note_span(struct findings *findings, const struct span *span)
{
    struct address_facts *address = &findings->address;
    if (address->source == ADDRESS_NONE || !span->has_range ||
        (span->pair.begin.lane && span->pair.begin_ns > address->time_ns))
        return true;
    if (holds(span, address->value))
        return note_holder(address, span);
    struct span **nearest = span->address < address->value ? &address->below : &address->above;
    const uint64_t away = distance(span, address->value);
    if (span_had_ended(span, address->time_ns) || away > MIN(MAX(span->size, NEAR_MIN), NEAR_MAX) ||
        (*nearest && away >= distance(*nearest, address->value)))
        return true;
    return replace(nearest, span);
}

static bool value_points_into(struct value value, uint64_t start, uint64_t size)
{
    if (value.type == VALUE_LIST || value.type == VALUE_GROUP) {
        for (struct value_item item; value_next(&value, &item);) {
            if (value_points_into(item.value, start, size))
                return true;
        }
        return false;
    }
    if (!is_integer(&value) || value_bits(&value) - start >= size)
        return false;
    return value_bits(&value) > SMALL_NUMBER_MAX || value.type == VALUE_POINTER ||
           (value.column && value.column->field->show == UT_SHOW_HEX && value.column->bits >= 32);
}

/* Whether any of its numbers lies in the range. */
static bool mentions(struct inquiry *inquiry, const struct record *record, uint64_t start, uint64_t size)
{
    const struct record_type *type = inquiry_view(inquiry, record);
    if (type == &event_type)
        return value_points_into(column_value(&builtin_columns[BUILTIN_ARGS], &inquiry->view), start, size);
    for (uint32_t i = 0; type && type->layout && i < type->columns.count; i++) {
        const struct column *column = &type->columns.items[i];
        if ((column->bits >= 32 || column->members) &&
            value_points_into(column_value(column, &inquiry->view), start, size))
            return true;
    }
    return false;
}

static bool refers_to(struct findings *findings, const struct span *work, const struct span *memory)
{
    return !span_is_memory(work) && work->pair.begin.lane &&
           (!memory->pair.begin.lane || work->pair.begin_ns >= memory->pair.begin_ns) &&
           mentions(findings->inquiry, &work->pair.begin, memory->address, MAX(memory->size, 1));
}

static const struct span *find_open_user(struct findings *findings, const struct span *memory)
{
    for (size_t i = 0; memory && i < findings->open.count; i++) {
        const struct span *work = findings->open.items[i];
        if (work->pair.begin_ns <= findings->address.time_ns && refers_to(findings, work, memory))
            return work;
    }
    return NULL;
}

/* Work that ended all the same, perhaps with an error, and only after the fault. */
static bool note_ended_user(void *context, const struct span *work)
{
    struct findings *findings = context;
    struct address_facts *address = &findings->address;
    return address->user || work->pair.state != PAIR_CLOSED || work->pair.begin_ns > address->time_ns ||
           work->pair.end_ns < MIN(address->time_ns, last_held_ns(address->subject, address->time_ns)) ||
           !refers_to(findings, work, address->subject) || replace(&address->user, work);
}

static bool is_stack_overflow(const struct findings *findings)
{
    const struct saved_stack *stack =
        &findings_thread(findings, findings->ending.crash->status.fault_tid)->stack;
    const uint64_t address = findings->address.value;
    if (!stack->process || address == stack->pc ||
        findings->ending.crash->status.fault_signal != LINUX_SIGSEGV)
        return false;
    /* Above the stack pointer, only what is below the stack's first readable byte counts. */
    const uint64_t readable = stack->raw ? ((const struct ut_stack *)stack->raw->body)->address : 0;
    return address <= stack->sp ? stack->sp - address <= STACK_PROBE_MAX
           : stack->raw         ? address < readable
                                : address - stack->sp < STACK_PROBE_MAX;
}

/* Of ranges within each other the inner goes first, as a piece that is freed from a pool which stays. */
static void rank_holders(struct address_facts *address)
{
    struct span **items = address->holders.items;
    for (size_t i = 1; i < address->holders.count; i++) {
        for (size_t k = i; k > 0; k--) {
            struct span *earlier = items[k - 1];
            if (earlier->size != items[k]->size
                    ? earlier->size < items[k]->size
                    : last_held_ns(earlier, address->time_ns) >= last_held_ns(items[k], address->time_ns))
                break;
            items[k - 1] = items[k];
            items[k] = earlier;
        }
    }
}

static void judge(struct findings *findings)
{
    struct address_facts *address = &findings->address;
    const struct span *holder = address->holders.count > 0 ? address->holders.items[0] : NULL;
    const struct span *near = address->below;
    if (address->above &&
        (!near || (find_open_user(findings, address->above) && !find_open_user(findings, near))))
        near = address->above;
    const bool is_freed = holder && span_had_ended(holder, address->time_ns);
    if (address->source == ADDRESS_OF_SIGNAL && is_stack_overflow(findings)) {
        address->verdict = ADDRESS_STACK_OVERFLOW;
    } else if (holder && !(is_freed && find_open_user(findings, near) && !find_open_user(findings, holder))) {
        /* But an overrun can land where something else once was. Open work tells the two apart. */
        address->verdict = is_freed ? ADDRESS_FREED : ADDRESS_IN_USE;
        address->subject = holder;
    } else if (near) {
        address->verdict = near == address->below ? ADDRESS_PAST_END : ADDRESS_BEFORE_START;
        address->subject = near;
    } else if (address->value < NULL_PAGE_SIZE && address->source != ADDRESS_GIVEN) {
        address->verdict = ADDRESS_NULL;
    }
}

static bool is_same_record(const struct record *a, const struct record *b)
{
    return a->lane == b->lane && a->sequence == b->sequence;
}

/* Records from before a span began are about an earlier tenant of its addresses. */
static bool mentions_span(struct findings *findings, const struct record *record, const struct span *span)
{
    return (!span->pair.begin.lane || record->time_ns >= span->pair.begin.time_ns) &&
           mentions(findings->inquiry, record, span->address, MAX(span->size, 1));
}

static bool is_mention(struct findings *findings, const struct record *record)
{
    const struct address_facts *address = &findings->address;
    if (address->fault && is_same_record(record, address->fault))
        return true;
    if (!address->subject)
        return mentions(findings->inquiry, record, address->value, 1);
    bool is_found = mentions_span(findings, record, address->subject);
    for (size_t i = 0; !is_found && i < address->holders.count; i++) {
        is_found = address->holders.items[i] != address->subject &&
                   mentions_span(findings, record, address->holders.items[i]);
    }
    return is_found;
}

static bool gather_mentions(struct findings *findings)
{
    const struct trace_process *process = findings->process;
    struct merge *merge = merge_open(findings->inquiry->trace, process->lanes.items, process->lanes.count);
    bool is_read = merge;
    for (const struct record *record; is_read && (record = merge_next(merge));) {
        if (is_mention(findings, record) && findings_show(findings, record))
            is_read = recent_records_add(&findings->address.mentions, record, MENTIONS_MAX);
    }
    merge_close(merge);
    return is_read;
}

bool address_conclude(struct findings *findings)
{
    struct address_facts *address = &findings->address;
    if (address->source == ADDRESS_NONE)
        return true;
    rank_holders(address);
    judge(findings);
    if (address->source == ADDRESS_OF_SIGNAL && !address->subject && address->verdict != ADDRESS_UNKNOWN)
        return true;
    const struct span *user = find_open_user(findings, address->subject);
    if (user ? !replace(&address->user, user)
             : address->subject &&
                   !spans_read(findings->inquiry->spans, findings->process, note_ended_user, findings))
        return false;
    return gather_mentions(findings);
}
