#include "runtime/adapters/nvtx/payloads.h"

#include <string.h>

enum {
    DEPTH_MAX = 8,
    REMEMBERED_MEMBERS = 32, /* Of a struct, those that can give an array's length or select in a union. */
    VALUES_MAX = 4096,       /* Bounds the work for one event, hidden values included. */
};

struct reader {
    struct event *event;
    const void *domain;
    const uint8_t *bytes;
    size_t size;
    uint32_t values_left;
    uint32_t depth;
};

/* One value to read. */
struct value {
    const struct payload_type *type;
    const char *name; /* Null if it is hidden. */
    size_t offset;
    uint64_t number; /* In: the member that a union holds. Out: an integer's value. */
};

/* Each read_ function returns the offset after what it read, or this if that is not known. */
#define UNREADABLE SIZE_MAX

static size_t read_value(struct reader *reader, struct value *value);

static bool holds(const struct reader *reader, size_t offset, size_t size)
{
    return offset <= reader->size && size <= reader->size - offset;
}

static uint64_t load(const struct reader *reader, size_t offset, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, reader->bytes + offset, size < sizeof number ? size : sizeof number);
    return number;
}

static size_t align_up(size_t offset, size_t alignment)
{
    return offset > UNREADABLE - alignment ? UNREADABLE : (offset + alignment - 1) / alignment * alignment;
}

static double real_of(const void *bytes, size_t size)
{
    union {
        float single;
        double twice;
        long double extended;
    } real;
    memcpy(&real, bytes, size);
    return size == sizeof(float) ? real.single : size == sizeof(double) ? real.twice : (double)real.extended;
}

/* Moved into a float's place, a half's exponent is too small by the difference of their biases. */
static double half_of(uint32_t half)
{
    const bool is_finite = (half & 0x7c00) != 0x7c00;
    const uint32_t single = (half & 0x8000) << 16 | (half & 0x7fff) << 13 | (is_finite ? 0 : 0x7f800000);
    return real_of(&single, sizeof single) * 0x1p112;
}

/* The name of the value, or those of its flags. Null if they do not make it up. */
static const char *enum_text(struct event *event, const struct payload_type *type, uint64_t number)
{
    const uint64_t mask = UINT64_MAX >> (64 - 8 * type->size);
    for (size_t index = 0; index < type->count; index++)
        if ((type->values[index].value & mask) == number)
            return type->values[index].name;
    const char *text = NULL;
    for (size_t index = 0; index < type->count; index++) {
        const nvtxPayloadEnum_t *flag = &type->values[index];
        if (flag->isFlag && flag->name && flag->value != 0 && (number & flag->value) == flag->value) {
            text = text ? event_format(event, "%s|%s", text, flag->name) : flag->name;
            number &= ~flag->value;
        }
    }
    return number == 0 ? text : NULL;
}

static void add_scalar(const struct reader *reader, const struct value *value)
{
    struct event *event = reader->event;
    const size_t size = value->type->size;
    const char *text =
        value->type->kind == PAYLOAD_ENUM ? enum_text(event, value->type, value->number) : NULL;
    switch (value->type->kind) {
    case PAYLOAD_SIGNED:
        event_add_signed(event, value->name, (int64_t)(value->number << (64 - 8 * size)) >> (64 - 8 * size));
        break;
    case PAYLOAD_ADDRESS:
        event_add_address(event, value->name, value->number);
        break;
    case PAYLOAD_REAL:
        event_add_real(event, value->name, real_of(reader->bytes + value->offset, size));
        break;
    case PAYLOAD_HALF:
        event_add_real(event, value->name, half_of((uint32_t)value->number));
        break;
    case PAYLOAD_BFLOAT16:
        event_add_real(event, value->name,
                       real_of(&(uint32_t){(uint32_t)value->number << 16}, sizeof(float)));
        break;
    case PAYLOAD_WIDE_NUMBER:
        event_add_string(
            event, value->name,
            event_format(event, "0x%016lx%016lx", load(reader, value->offset + 8, 8), value->number));
        break;
    default:
        if (text)
            event_add_string(event, value->name, text);
        else
            event_add_unsigned(event, value->name, value->number);
    }
}

static void add_text(const struct reader *reader, const nvtxPayloadSchemaEntry_t *member, const char *name,
                     const char *text)
{
    if (member->flags & NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE)
        reader->event->name = text;
    else if (name)
        event_add_string(reader->event, name, text);
}

static size_t count_to_zero(const struct reader *reader, size_t offset, size_t size)
{
    size_t count = 0;
    while (size != 0 && holds(reader, offset + count * size, size) &&
           load(reader, offset + count * size, size) != 0)
        count++;
    return count;
}

/* A string, an array or a single value, at the place that `value` gives. */
static size_t read_elements(struct reader *reader, const nvtxPayloadSchemaEntry_t *member,
                            struct value *value, uint64_t count)
{
    const uint64_t array = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_TYPE(member->flags);
    const size_t size = value->type->size;
    const bool is_string =
        value->type->kind == PAYLOAD_STRING || (array != 0 && member->type == NVTX_PAYLOAD_ENTRY_TYPE_CHAR);
    const bool ends_in_zero =
        array == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED || (is_string && array == 0 && count == 0);
    if (ends_in_zero)
        count = count_to_zero(reader, value->offset, size);
    size_t end = value->offset;
    if (is_string) {
        if (count > reader->size / size || !holds(reader, end, count * size))
            return UNREADABLE;
        add_text(reader, member, value->name, event_text(reader->event, reader->bytes + end, size, count));
        end += count * size;
    } else if (value->type->kind == PAYLOAD_REGISTERED_STRING && array == 0 && holds(reader, end, size)) {
        add_text(reader, member, value->name, (const char *)load(reader, end, size));
        end += size;
    } else if (array == 0) {
        end = read_value(reader, value);
    } else {
        for (uint64_t index = 0; index < count && end != UNREADABLE; index++) {
            const bool is_shown = value->name && reader->event->argument_count < ARGUMENTS_MAX;
            reader->event->is_trimmed |= value->name && !is_shown;
            end = read_value(
                reader,
                &(struct value){value->type,
                                is_shown ? event_format(reader->event, "%s[%lu]", value->name, index) : NULL,
                                end, 0});
        }
    }
    return ends_in_zero && end != UNREADABLE ? end + size : end;
}

/* Pointers are followed to strings, and to what the schema asks to have copied. */
static size_t read_reference(struct reader *reader, const nvtxPayloadSchemaEntry_t *member,
                             struct value value, uint64_t count)
{
    if (!holds(reader, value.offset, sizeof(void *)))
        return UNREADABLE;
    const size_t end = value.offset + sizeof(void *);
    const uint64_t target = load(reader, value.offset, sizeof(void *));
    struct reader pointee = *reader;
    value.offset = target + (member->flags & NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE ? end : 0);
    if (!(member->flags &
          (NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE))) {
        if (target == 0 ||
            (value.type->kind != PAYLOAD_STRING && !(member->flags & NVTX_PAYLOAD_ENTRY_FLAG_DEEP_COPY))) {
            if (value.name)
                event_add_address(reader->event, value.name, target);
            return end;
        }
        pointee.bytes = (const uint8_t *)target;
        pointee.size = PTRDIFF_MAX;
        value.offset = 0;
    }
    reader->event->is_trimmed |= read_elements(&pointee, member, &value, count) == UNREADABLE;
    reader->values_left = pointee.values_left;
    return end;
}

static const char *member_name(struct event *event, const struct value *whole, size_t index)
{
    const nvtxPayloadSchemaEntry_t *member = &whole->type->members[index];
    if (!whole->name || member->flags & NVTX_PAYLOAD_ENTRY_FLAG_HIDE)
        return NULL;
    const char *name = member->name ? member->name : event_format(event, "field%zu", index);
    return whole->name[0] ? event_format(event, "%s.%s", whole->name, name) : name;
}

/* `numbers` holds the integers of the members before it, and gains this one's. */
static size_t read_member(struct reader *reader, const struct value *whole, size_t index, size_t after,
                          uint64_t numbers[REMEMBERED_MEMBERS])
{
    const nvtxPayloadSchemaEntry_t *member = &whole->type->members[index];
    const struct payload_type *type = payload_type_find(reader->domain, member->type);
    if (!type || member->flags & NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX)
        return UNREADABLE;
    const bool is_reference = payload_member_is_reference(member, type);
    size_t alignment = is_reference ? sizeof(void *) : type->alignment;
    if (whole->type->packing != 0 && whole->type->packing < alignment)
        alignment = whole->type->packing;
    const size_t within = member->offset != 0 || after == UNREADABLE
                              ? member->offset
                              : align_up(after - whole->offset, alignment);
    if ((after == UNREADABLE && member->offset == 0) || !holds(reader, whole->offset, within))
        return UNREADABLE;

    const uint64_t detail = member->arrayOrUnionDetail;
    const uint64_t referred = detail < index && detail < REMEMBERED_MEMBERS ? numbers[detail] : UINT64_MAX;
    const uint64_t count =
        NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_TYPE(member->flags) == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX
            ? referred
            : detail;
    if (count == UINT64_MAX)
        return UNREADABLE;
    struct value value = {type, member_name(reader->event, whole, index), whole->offset + within, referred};
    const size_t end = is_reference ? read_reference(reader, member, value, count)
                                    : read_elements(reader, member, &value, count);
    if (index < REMEMBERED_MEMBERS)
        numbers[index] = type->kind == PAYLOAD_STRUCT || end == UNREADABLE ? UINT64_MAX : value.number;
    return end;
}

static size_t read_members(struct reader *reader, const struct value *whole)
{
    const struct payload_type *type = whole->type;
    uint64_t numbers[REMEMBERED_MEMBERS];
    memset(numbers, 0xff, sizeof numbers);
    size_t end = whole->offset;
    if (type->kind == PAYLOAD_UNION) {
        reader->event->is_trimmed |= whole->number >= type->count ||
                                     read_member(reader, whole, whole->number, end, numbers) == UNREADABLE;
        end = UNREADABLE;
    }
    for (size_t index = 0; type->kind == PAYLOAD_STRUCT && index < type->count; index++) {
        end = read_member(reader, whole, index, end, numbers);
        reader->event->is_trimmed |= end == UNREADABLE;
    }
    if (type->size != 0)
        return holds(reader, whole->offset, type->size) ? whole->offset + type->size : UNREADABLE;
    return end == UNREADABLE ? end : whole->offset + align_up(end - whole->offset, type->alignment);
}

static size_t read_value(struct reader *reader, struct value *value)
{
    if (reader->values_left == 0 || reader->depth == DEPTH_MAX)
        return UNREADABLE;
    reader->values_left--;
    if (value->type->members) {
        reader->depth++;
        const size_t end = read_members(reader, value);
        reader->depth--;
        return end;
    }
    if (!holds(reader, value->offset, value->type->size))
        return UNREADABLE;
    value->number = load(reader, value->offset, value->type->size);
    if (value->name)
        add_scalar(reader, value);
    return value->offset + value->type->size;
}

void event_add_payloads(struct event *event, const void *domain, const nvtxPayloadData_t *payloads,
                        size_t count)
{
    for (size_t index = 0; payloads && index < count; index++) {
        const nvtxPayloadData_t *payload = &payloads[index];
        if (payload->schemaId == NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED)
            continue;
        /* A size of -1 leaves it to the schema. */
        struct reader reader = {
            event,      domain, payload->payload, payload->size < PTRDIFF_MAX ? payload->size : PTRDIFF_MAX,
            VALUES_MAX, 0};
        struct value value = {payload_type_find(domain, payload->schemaId), "", 0, UINT64_MAX};
        if (!value.type || !payload->payload) {
            event->is_trimmed = true;
            continue;
        }
        if (!value.type->members)
            value.name = "payload";
        const size_t end =
            read_elements(&reader, &(nvtxPayloadSchemaEntry_t){.type = payload->schemaId}, &value, 0);
        event->is_trimmed |= end == UNREADABLE && !value.type->members;
    }
}
