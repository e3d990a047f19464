#include "runtime/api/sites.h"

#include <errno.h>

#include "runtime/process/objects.h"
#include "runtime/system/format.h"
#include "schema/layout.h"

enum {
    VALUES_MAX = 16,
    NAME_SIZE = 64,
    SUFFIX_SIZE = sizeof "_16" - 1,
    TYPE_BOOL = 254,    /* UTRACE_BOOL_ */
    TYPE_POINTER = 255, /* UTRACE_POINTER_ */
};

_Static_assert(offsetof(UtraceGates_, table) == offsetof(struct ut_gates, table) &&
                   offsetof(UtraceGates_, mask) == offsetof(struct ut_gates, mask),
               "programs read the gates as utrace_record.h says");

bool UtraceIsEnabled(TraHandle handle)
{
    struct ut_object *object = ut_object_pin((uint64_t)handle);
    if (!object)
        return false;
    const bool enabled = ut_ring_current()
                             ? !(__atomic_load_n(ut_gate((uint64_t)handle), __ATOMIC_RELAXED) & UT_GATE_OFF)
                             : !object->off_at_fork;
    ut_object_unpin(object);
    return enabled;
}

bool UtraceSiteIsOn_(TraHandle handle, UtraceSite_ *site)
{
    if (!__atomic_load_n(&site->gates, __ATOMIC_RELAXED))
        __atomic_store_n(&site->gates, (const UtraceGates_ *)&ut_gates, __ATOMIC_RELAXED);
    return UtraceIsEnabled(handle);
}

static bool is_word_byte(char byte)
{
    return byte == '_' || (byte >= '0' && byte <= '9') || ((byte | 32) >= 'a' && (byte | 32) <= 'z') ||
           (byte & 0x80);
}

/* The comma or NUL after a macro's argument, by the preprocessor's rules. */
static const char *end_of_argument(const char *text)
{
    char quote = '\0';
    bool in_number = false; /* Where C++14 takes ' to separate digits. */
    for (int depth = 0, before = ' '; *text != '\0' && (quote || depth > 0 || *text != ',');
         before = (uint8_t)*text++) {
        if (quote && *text == '\\' && text[1] != '\0')
            text++;
        else if (quote)
            quote = *text == quote ? '\0' : quote;
        else if (*text == '"' || (*text == '\'' && !in_number))
            quote = *text;
        else
            depth += (*text == '(') - (*text == ')');
        in_number = in_number ? is_word_byte(*text) || *text == '\''
                              : *text >= '0' && *text <= '9' && !is_word_byte((char)before);
    }
    return text;
}

/* The words of an expression, joined so that filters and SQL take the name: job->id gives job_id. */
static void name_after(char name[NAME_SIZE], const char *text, const char *end)
{
    size_t length = 0;
    for (bool after_gap = false; text < end && length + 2 < NAME_SIZE - SUFFIX_SIZE; text++) {
        if (is_word_byte(*text) && after_gap && length > 0)
            name[length++] = '_';
        if (is_word_byte(*text))
            name[length++] = *text;
        after_gap = !is_word_byte(*text);
    }
    name[length] = '\0';
    if (length == 0)
        ut_format(name, NAME_SIZE, "value");
}

static void make_unique(char names[][NAME_SIZE], uint32_t index)
{
    char *suffix = names[index] + strlen(names[index]);
    for (uint32_t other = 0, number = 2; other < index;) {
        if (strcmp(names[other++], names[index]) == 0) {
            ut_format(suffix, SUFFIX_SIZE + 1, "_%u", number++);
            other = 0;
        }
    }
}

static UtraceField usual_field(uint8_t type)
{
    if (type == TYPE_POINTER)
        return (UtraceField){.type = UT_TYPE_UINT64, .mode = UT_SHOW_HEX};
    if (type == TYPE_BOOL)
        return (UtraceField){.type = UT_TYPE_UINT8, .mode = UT_SHOW_BOOL};
    return (UtraceField){.type = type, .mode = type == UT_TYPE_CHAR ? UT_SHOW_CHAR : UT_SHOW_DEC};
}

static const UtraceKind *describe_values(const UtraceSite_ *site, const uint8_t *types,
                                         struct ut_kind_place place)
{
    UtraceField fields[VALUES_MAX];
    char names[VALUES_MAX][NAME_SIZE];
    uint32_t count = 0;
    const char *written = end_of_argument(site->text);
    for (const char *label = site->labels; *label != '\0' && count < VALUES_MAX;
         label += strlen(label) + 1, count++) {
        const char *start = *written != '\0' ? written + 1 : written;
        written = end_of_argument(start);
        if (label[1] != '\0')
            name_after(names[count], label + 1, label + strlen(label));
        else
            name_after(names[count], start, written);
        make_unique(names, count);
        fields[count] = usual_field(types[count]);
        fields[count].name = names[count];
        if (label[0] != '0')
            fields[count].mode = (uint8_t)(label[0] - '0');
    }
    return ut_kind_of_fields(site->name, fields, count, place);
}

const UtraceKind *ut_site_describe(UtraceSite_ *site, const uint8_t *types)
{
    const int saved_errno = errno;
    const struct ut_kind_place place = {site->file, site->function, site->line};
    const UtraceKind *kind =
        types ? describe_values(site, types, place) : ut_kind_of_format(site->name, place);
    struct ut_ring *ring = ut_ring_current();
    /* Pairs with ut_site_known_kind. */
    if (kind)
        __atomic_store_n(&site->kind, kind, __ATOMIC_RELEASE);
    else if (ring)
        ut_count(&ring->header->status.dropped_records);
    errno = saved_errno;
    return kind;
}
