#include "runtime/api/kinds.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "runtime/process/errors.h"
#include "runtime/process/lifecycle.h"
#include "runtime/system/format.h"
#include "runtime/system/sys.h"
#include "schema/call_site_format.h"
#include "schema/checksum.h"
#include "schema/layout_codec.h"
#include "schema/printf_format.h"

enum {
    BUCKETS = 512,
    SLAB_SIZE = 512 * 1024,
    NAMED_VALUES_MAX = 4096,
};

/* Mapped, since a signal handler has little stack and no malloc. The layout borrows the caller's texts. */
struct draft {
    struct ut_layout layout;
    uint32_t size;
    uint16_t string_count;
    uint32_t value_count;
    uint8_t argument_types[UT_KIND_FIELDS_MAX];
    char argument_names[UT_PRINTF_ARGUMENTS_MAX][8];
    struct ut_kind_string strings[UT_KIND_FIELDS_MAX];
    struct ut_field fields[UT_KIND_FIELDS_MAX];
    struct ut_named_value values[NAMED_VALUES_MAX];
    uint8_t body[UT_ENTRY_MAX];
};

struct slab {
    size_t used;
    uint8_t bytes[];
};

static struct slab *slab;
static struct UtraceKind *buckets[BUCKETS];

/* Memory that is never freed. */
static void *allocate(size_t size)
{
    size = roundup(size, sizeof(void *));
    for (;;) {
        struct slab *old = __atomic_load_n(&slab, __ATOMIC_RELAXED);
        const size_t at = old ? __atomic_fetch_add(&old->used, size, __ATOMIC_RELAXED) : SLAB_SIZE;
        if (sizeof *old + at + size <= SLAB_SIZE)
            return old->bytes + at;
        struct slab *fresh = ut_map(SLAB_SIZE);
        if (!fresh)
            return NULL;
        if (!__atomic_compare_exchange_n(&slab, &old, fresh, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            munmap(fresh, SLAB_SIZE);
    }
}

static struct UtraceKind *find(struct UtraceKind *kind, uint64_t key)
{
    while (kind && kind->key != key)
        kind = kind->next;
    return kind;
}

static void plan_words(const struct draft *draft, struct UtraceKind *kind)
{
    /* With no field, the one byte that the record has would be a register's leftovers. */
    kind->has_only_words = kind->field_count > 0 && kind->field_count <= UT_KIND_WORDS_MAX;
    for (uint32_t i = 0; i < kind->field_count; i++)
        kind->has_only_words &=
            kind->argument_types[i] <= UT_ARGUMENT_POINTER || kind->argument_types[i] == UT_ARGUMENT_STRING;
    for (uint32_t i = 0; i < kind->string_count; i++)
        kind->has_only_words &= kind->strings[i].limit == UINT32_MAX;
    for (uint32_t i = 0; i < UT_KIND_WORDS_MAX; i++)
        kind->word_offsets[i] =
            (uint8_t)(i < kind->field_count ? draft->fields[i].declared_offset : kind->size);
}

static struct UtraceKind *copy_draft(const struct draft *draft, uint64_t key, uint32_t body_size)
{
    const size_t strings_size = draft->string_count * sizeof *draft->strings;
    const uint32_t field_count = draft->layout.field_count;
    struct UtraceKind *kind = allocate(sizeof *kind + strings_size + field_count + body_size);
    if (!kind)
        return NULL;
    uint8_t *rest = (uint8_t *)(kind + 1);
    *kind = (struct UtraceKind){
        .key = key,
        .size = draft->layout.declared_size,
        .string_count = draft->string_count,
        .field_count = (uint16_t)field_count,
        .strings = memcpy(rest, draft->strings, strings_size),
        .argument_types = memcpy(rest + strings_size, draft->argument_types, field_count),
        .entry = {.kind = UT_ENTRY_KIND,
                  .size = body_size,
                  .body = memcpy(rest + strings_size + field_count, draft->body, body_size)},
    };
    plan_words(draft, kind);
    return kind;
}

/* Threads that describe one kind at once may each add it, which readers do not mind. */
static const struct UtraceKind *find_or_add(const struct draft *draft, uint64_t key, uint32_t body_size)
{
    struct UtraceKind **bucket = &buckets[key % BUCKETS];
    /* Pairs with the swap below: the kinds are whole, and posted. */
    struct UtraceKind *kind = find(__atomic_load_n(bucket, __ATOMIC_ACQUIRE), key);
    if (kind || !(kind = copy_draft(draft, key, body_size)))
        return kind;
    ut_catalog_post(&kind->entry);
    kind->next = __atomic_load_n(bucket, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(bucket, &kind->next, kind, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    return kind;
}

static uint8_t *put_text(uint8_t *to, const char *text)
{
    const size_t length = text ? strnlen(text, UT_CALL_SITE_TEXT_MAX) : 0;
    memcpy(to, text ? text : "", length);
    return to + length + 1;
}

static const char *publish(struct draft *draft, struct ut_kind_place place, const struct UtraceKind **kind)
{
    const size_t layout_room = sizeof draft->body - UT_CALL_SITE_MAX;
    struct ut_kind_entry entry = {.line = place.line};
    draft->layout.fields = draft->fields;
    draft->layout.declared_size = MAX(draft->size, 1);
    const size_t layout_size = ut_layout_encode(&draft->layout, draft->body + sizeof entry, layout_room);
    if (layout_size > layout_room)
        return "its description takes more than 230 KiB";
    entry.layout_size = (uint32_t)layout_size;
    const uint8_t *end =
        put_text(put_text(draft->body + sizeof entry + layout_size, place.function), place.file);
    const uint32_t body_size = (uint32_t)(end - draft->body);
    memcpy(draft->body, &entry, sizeof entry);
    entry.key = ut_hash(draft->body, body_size) | UT_KIND_KEY_MARK;
    memcpy(draft->body, &entry, sizeof entry);

    if (!ut_ring_ensure() || !(*kind = find_or_add(draft, entry.key, body_size)))
        return "out of memory";
    return __atomic_load_n(&(*kind)->entry.refused, __ATOMIC_RELAXED)
               ? "descriptions have used up their quarter of UTRACE_BUDGET"
               : NULL;
}

static const UtraceKind *finish(struct draft *draft, const char *name, const char *refusal,
                                struct ut_kind_place place)
{
    const UtraceKind *kind = NULL;
    const TraStatus status = refusal ? TRACE_INVALID_PARAM : TRACE_FAILURE;
    if (!refusal)
        refusal = draft ? publish(draft, place, &kind) : "out of memory";
    if (draft)
        munmap(draft, sizeof *draft);
    if (!refusal)
        return kind;
    char short_name[64];
    ut_format(short_name, sizeof short_name, "%s", name ? name : "");
    ut_fail(status, 0, "cannot describe '%s': %s", short_name, refusal);
    return NULL;
}

static struct ut_field *add_field(struct draft *draft, const char *name, enum ut_type type, uint32_t count)
{
    struct ut_field *field = &draft->fields[draft->layout.field_count++];
    *field = (struct ut_field){.name = (char *)name,
                               .type = type,
                               .is_array = count > 1,
                               .count = count,
                               .declared_offset = draft->size};
    if (type == UT_TYPE_STRING)
        draft->strings[draft->string_count++] =
            (struct ut_kind_string){(uint16_t)draft->size, -1, UINT32_MAX, draft->layout.field_count - 1};
    draft->size += count * ut_type_size(type);
    return field;
}

static bool is_name(const char *name)
{
    return name && name[0] != '\0' && strnlen(name, UT_LAYOUT_TEXT_MAX + 1) <= UT_LAYOUT_TEXT_MAX;
}

static const char *add_value_names(struct draft *draft, struct ut_field *field, const char *const *names)
{
    if (field->type > UT_TYPE_UINT64)
        return "only the values of an integer can have names";
    field->naming = UT_NAMING_ENUM;
    field->values = &draft->values[draft->value_count];
    for (uint32_t value = 0; names[value]; value++) {
        if (!is_name(names[value]))
            return "the name of a value must hold 1 to 4096 bytes";
        if (draft->value_count++ == NAMED_VALUES_MAX)
            return "more than 4096 values have names";
        field->values[field->value_count++] = (struct ut_named_value){value, (char *)names[value]};
    }
    return NULL;
}

static const char *add_given_field(struct draft *draft, const UtraceField *given)
{
    if (!is_name(given->name))
        return "the name of a field must hold 1 to 4096 bytes";
    if (ut_type_size((enum ut_type)given->type) == 0)
        return "the type of a field is unknown";
    if (given->mode > UT_SHOW_BOOL || given->role >= UT_ROLES)
        return "the show mode or the role of a field is unknown";
    for (uint32_t i = 0; i < draft->layout.field_count; i++) {
        if (strcmp(draft->fields[i].name, given->name) == 0)
            return "two fields have one name";
    }
    struct ut_field *field = add_field(draft, given->name, (enum ut_type)given->type, 1);
    field->show = (enum ut_show)given->mode;
    field->role = (enum ut_role)given->role;
    return given->valueNames ? add_value_names(draft, field, given->valueNames) : NULL;
}

const UtraceKind *ut_kind_of_fields(const char *name, const UtraceField *fields, uint32_t count,
                                    struct ut_kind_place place)
{
    if (!is_name(name))
        return finish(NULL, name, "its name must hold 1 to 4096 bytes", place);
    if (count > UT_KIND_FIELDS_MAX || (count > 0 && !fields))
        return finish(NULL, name, fields ? "it has more than 255 fields" : "the fields are null", place);
    struct draft *draft = ut_map(sizeof *draft);
    const char *refusal = NULL;
    if (draft)
        draft->layout.name = (char *)name;
    for (uint32_t i = 0; draft && !refusal && i < count; i++)
        refusal = add_given_field(draft, &fields[i]);
    return finish(draft, name, refusal, place);
}

const UtraceKind *UtraceDescribe(const char *name, const UtraceField *fields, uint32_t count,
                                 const char *file, uint32_t line, const char *function)
{
    ut_start();
    return ut_kind_of_fields(name, fields, count, (struct ut_kind_place){file, function, line});
}

/* False if another conversion has given the argument another type. */
static bool note_argument(struct draft *draft, int32_t argument, enum ut_argument_type type)
{
    if (argument == UT_PRINTF_NONE)
        return true;
    const uint8_t earlier = draft->argument_types[argument];
    draft->argument_types[argument] = (uint8_t)type;
    return earlier == UT_ARGUMENT_NONE || earlier == type;
}

static const char *add_arguments(struct draft *draft, const char *format)
{
    struct ut_conversion conversion;
    int32_t last = UT_PRINTF_NONE;
    bool wants_errno = false;
    for (struct ut_printf_walk walk = {.rest = format}; ut_printf_next(&walk, &conversion);) {
        if (!note_argument(draft, conversion.width_argument, UT_ARGUMENT_INT) ||
            !note_argument(draft, conversion.precision_argument, UT_ARGUMENT_INT) ||
            !note_argument(draft, conversion.argument, conversion.type))
            return "the format gives an argument two types";
        last = MAX(MAX(last, conversion.argument),
                   MAX(conversion.width_argument, conversion.precision_argument));
        wants_errno |= conversion.type == UT_ARGUMENT_ERRNO;
    }
    for (int32_t i = 0; i <= last; i++) {
        const uint8_t type = draft->argument_types[i];
        if (type == UT_ARGUMENT_NONE)
            return "the format leaves out an argument";
        ut_format(draft->argument_names[i], sizeof draft->argument_names[i], "arg%d", i + 1);
        add_field(draft, draft->argument_names[i], ut_argument_field_type((enum ut_argument_type)type),
                  type == UT_ARGUMENT_LONG_DOUBLE ? 2 : 1);
    }
    if (wants_errno) {
        draft->argument_types[last + 1] = UT_ARGUMENT_ERRNO;
        add_field(draft, "errno", UT_TYPE_INT32, 1);
    }
    return NULL;
}

/* With a precision, a string need not end in a NUL, so no more of it may be read. */
static void limit_strings(struct draft *draft, const char *format)
{
    for (struct ut_kind_string *string = draft->strings; string < draft->strings + draft->string_count;
         string++) {
        struct ut_conversion conversion;
        string->limit = 0;
        for (struct ut_printf_walk walk = {.rest = format}; ut_printf_next(&walk, &conversion);) {
            if (conversion.argument == UT_PRINTF_NONE ||
                draft->fields[conversion.argument].declared_offset != string->offset)
                continue;
            if (conversion.precision_argument != UT_PRINTF_NONE)
                string->limit_offset = (int16_t)draft->fields[conversion.precision_argument].declared_offset;
            else
                string->limit = MAX(string->limit, (uint32_t)conversion.precision);
        }
    }
}

const UtraceKind *ut_kind_of_format(const char *format, struct ut_kind_place place)
{
    if (strlen(format) > UT_LAYOUT_TEXT_MAX)
        return finish(NULL, format, "the format is longer than 4096 bytes", place);
    struct draft *draft = ut_map(sizeof *draft);
    const char *refusal = draft ? add_arguments(draft, format) : NULL;
    if (draft && !refusal) {
        limit_strings(draft, format);
        draft->layout.format = (char *)format;
    }
    return finish(draft, format, refusal, place);
}
