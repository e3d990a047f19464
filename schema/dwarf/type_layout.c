#include "schema/dwarf/type_layout.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>

#include "schema/dwarf/plain_type.h"
#include "schema/yaml/schema.h"

enum {
    STEPS_MAX = 1 << 20, /* Members and enumerators, with nested types written out. */
    LINKS_MAX = 64,      /* Bases and anonymous members within each other. */
};

struct builder {
    const struct table *index;
    const char *path;
    struct diag *diag;
    uint32_t steps;
    uint32_t depth;
};

struct draft {
    struct ut_layout *layout;
    bool is_checkable;       /* A header could name each of its members. */
    const void *last_holder; /* The DIE of the struct that declared the last field. */
};

/* What no type of ours holds, such as a long double, is kept as its bytes. */
static void set_number_type(struct ut_field *field, uint64_t encoding, uint64_t size)
{
    const bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    const bool is_integer = is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
                            encoding == DW_ATE_boolean || encoding == DW_ATE_UTF;
    if (encoding == DW_ATE_float && (size == 4 || size == 8)) {
        field->type = size == 4 ? UT_TYPE_FLOAT32 : UT_TYPE_FLOAT64;
    } else if (is_integer && (size == 1 || size == 2 || size == 4 || size == 8)) {
        field->type = (enum ut_type)(UT_TYPE_UINT8 + 2 * __builtin_ctzll(size) - is_signed);
        field->show = encoding == DW_ATE_boolean ? UT_SHOW_BOOL : UT_SHOW_DEC;
    } else {
        field->type = UT_TYPE_UINT8;
        field->show = UT_SHOW_HEX;
        field->is_array = true;
        field->count = size <= UT_LAYOUT_SIZE_MAX / field->count ? field->count * (uint32_t)size : UINT32_MAX;
    }
}

/* Of several names for a value the first is kept. A value that a bit-field cannot hold is left out. */
static bool add_enumerators(struct builder *builder, Dwarf_Die *enumeration, struct ut_field *field)
{
    ARRAY_OF(struct ut_named_value) values = {0};
    struct table seen = {0};
    bool added = true;
    Dwarf_Die item;
    for (int end = dwarf_child(enumeration, &item); added && end == 0; end = dwarf_siblingof(&item, &item)) {
        uint64_t value;
        builder->steps++;
        if (!dwarf_diename(&item) || !die_number(&item, DW_AT_const_value, &value))
            continue;
        value = ut_type_load(field->type, &value);
        if (ut_field_narrow(field, value) != value || table_find(&seen, &value, sizeof value) != TABLE_NONE)
            continue;
        char *name = strndup(dwarf_diename(&item), UT_LAYOUT_TEXT_MAX);
        added = name && table_add(&seen, &value, sizeof value) != TABLE_NONE &&
                ARRAY_PUSH(&values, (struct ut_named_value){value, name});
        if (!added)
            free(name);
    }
    table_release(&seen);
    field->values = values.items;
    field->value_count = (uint32_t)values.count;
    field->naming = values.count > 0 ? UT_NAMING_ENUM : UT_NAMING_NONE;
    return added;
}

/* DWARF 2 does not say whether an enum is signed. */
static bool has_negative_value(Dwarf_Die *enumeration)
{
    Dwarf_Die item;
    for (int end = dwarf_child(enumeration, &item); end == 0; end = dwarf_siblingof(&item, &item)) {
        if ((int64_t)die_number_or(&item, DW_AT_const_value, 0) < 0)
            return true;
    }
    return false;
}

/* False for want of memory. */
static bool describe_scalar(struct builder *builder, struct plain_type *type, struct ut_field *field)
{
    struct plain_type target;
    const bool has_target = follow_plain(builder->index, &type->die, &target);
    const bool is_function = has_target && dwarf_tag(&target.die) == DW_TAG_subroutine_type;
    const uint64_t size = die_number_or(&type->die, DW_AT_byte_size, sizeof(void *));
    const uint64_t encoding = die_number_or(&type->die, DW_AT_encoding, DW_ATE_unsigned);
    switch (dwarf_tag(&type->die)) {
    case DW_TAG_base_type:
        set_number_type(field, encoding, size);
        if (field->bits == 0 && size == 1 && dwarf_diename(&type->die) &&
            strcmp(dwarf_diename(&type->die), "char") == 0)
            field->type = UT_TYPE_CHAR, field->show = UT_SHOW_CHAR;
        return true;
    case DW_TAG_enumeration_type:
        if (has_target)
            set_number_type(field, die_number_or(&target.die, DW_AT_encoding, encoding),
                            die_number_or(&target.die, DW_AT_byte_size, size));
        else
            set_number_type(field, has_negative_value(&type->die) ? DW_ATE_signed : encoding, size);
        field->show = UT_SHOW_DEC;
        return (!type->named.addr ||
                (field->enum_name = strndup(dwarf_diename(&type->named), UT_LAYOUT_TEXT_MAX))) &&
               add_enumerators(builder, &type->die, field);
    case DW_TAG_ptr_to_member_type:
        set_number_type(field, DW_ATE_signed, is_function ? 2 * size : size);
        return true;
    default: /* Pointers, references and nullptr_t. */
        set_number_type(field, DW_ATE_unsigned, size);
        field->show = is_function && size == 8 ? UT_SHOW_SYMBOL : UT_SHOW_HEX;
        return true;
    }
}

static bool refuse(const struct builder *builder, const struct draft *draft, const char *member,
                   const char *why)
{
    return diag_error(builder->diag, "%s: member '%.200s' of '%.200s': %s", builder->path, member,
                      draft->layout->name, why);
}

static bool leave_out(const struct builder *builder, const struct draft *draft, const char *member,
                      const char *why)
{
    diag_warning(builder->diag, "%s: member '%.200s' of '%.200s' is left out: %s", builder->path, member,
                 draft->layout->name, why);
    return true;
}

/* In bits, from the start of the struct that declares the member. */
static bool find_start(Dwarf_Die *member, const struct ut_field *field, uint64_t *start)
{
    if (die_number(member, DW_AT_data_bit_offset, start))
        return true;
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    uint64_t offset = 0, from_top;
    if (dwarf_attr(member, DW_AT_data_member_location, &location)) {
        if (dwarf_getlocation(&location, &operations, &count) != 0 || count != 1 ||
            operations->atom != DW_OP_plus_uconst)
            return false;
        offset = operations->number;
    }
    *start = 8 * offset;
    /* Before version 4, and in clang, bits count from the top of a unit, and below 0 if they run past it. */
    if (die_number(member, DW_AT_bit_offset, &from_top))
        *start +=
            8 * die_number_or(member, DW_AT_byte_size, ut_type_size(field->type)) - from_top - field->bits;
    return true;
}

static bool build(struct builder *builder, struct plain_type *type, const char *name, struct draft *draft);
static bool add_members(struct builder *builder, struct draft *draft, Dwarf_Die *holder, uint64_t base,
                        unsigned links);

/* std::atomic<int> is its int, and std::array its elements. */
static void unwrap(struct ut_field *field)
{
    struct ut_layout *wrapper = field->nested;
    struct ut_field inner = wrapper->fields[0];
    wrapper->field_count = 0;
    free(inner.name);
    inner.name = field->name;
    inner.count = inner.count <= UT_LAYOUT_SIZE_MAX / field->count ? inner.count * field->count : UINT32_MAX;
    inner.is_array |= field->is_array;
    *field = inner;
    ut_layout_free(wrapper);
}

static bool describe_nested(struct builder *builder, struct draft *draft, struct plain_type *type,
                            struct ut_field *field)
{
    char name[UT_LAYOUT_TEXT_MAX + 1];
    snprintf(name, sizeof name, "%s_%s", draft->layout->name, field->name);
    struct draft inner;
    const bool built = build(builder, type, type->named.addr ? dwarf_diename(&type->named) : name, &inner);
    field->type = UT_TYPE_STRUCT;
    field->nested = inner.layout;
    if (!built)
        return false;
    const struct ut_field *only = inner.layout->field_count == 1 ? inner.layout->fields : NULL;
    if (only && only->bits == 0 && only->element_size * only->count == inner.layout->declared_size &&
        strchr(inner.layout->name, '<'))
        unwrap(field);
    else
        draft->is_checkable &= inner.is_checkable || field->is_array;
    return true;
}

/* Up to version 14, clang describes a bit-field as wide as its type as a plain member, at the byte where it
 * starts. */
static void mend_full_width(const struct draft *draft, Dwarf_Die *holder, struct ut_field *field)
{
    if (draft->last_holder != holder->addr || dwarf_tag(holder) == DW_TAG_union_type || field->bits != 0 ||
        field->is_array || field->type > UT_TYPE_UINT64 || draft->layout->field_count == 0)
        return;
    const uint32_t end =
        ut_field_range(&draft->layout->fields[draft->layout->field_count - 1], UT_READING_PACKED).end;
    if (end % 8 != 0 && end / 8 == field->declared_offset) {
        field->bits = (uint8_t)ut_field_bits(field);
        field->bit_offset = end % 8;
    }
}

static bool add_field(struct builder *builder, struct draft *draft, Dwarf_Die *holder, Dwarf_Die *member,
                      struct plain_type *type, uint64_t base)
{
    const char *name = dwarf_diename(member);
    const uint64_t bits = die_number_or(member, DW_AT_bit_size, 0);
    if (type->count == 0)
        return leave_out(builder, draft, name, "it is an array of no fixed size");
    if (bits > 0 && (bits > 64 || die_number_or(&type->die, DW_AT_byte_size, 0) > 8))
        return leave_out(builder, draft, name, "it is a bit-field of a type wider than 64 bits");
    if (type->count > UT_LAYOUT_SIZE_MAX)
        return refuse(builder, draft, name, "it ends more than 1 MiB into the struct");
    struct ut_field field = {.name = strdup(name),
                             .bits = (uint8_t)bits,
                             .is_array = type->is_array,
                             .count = (uint32_t)type->count};
    bool good = field.name && (die_is_struct(&type->die) || describe_scalar(builder, type, &field));
    uint64_t start = 0;
    if (!good)
        diag_no_memory(builder->diag);
    else if (die_is_struct(&type->die))
        good = describe_nested(builder, draft, type, &field);
    if (good && !find_start(member, &field, &start))
        good = refuse(builder, draft, name, "its place is not a constant");
    start += base;
    field.declared_offset = (uint32_t)(start / 8 < UT_LAYOUT_SIZE_MAX ? start / 8 : UT_LAYOUT_SIZE_MAX);
    field.bit_offset = bits > 0 ? start % 8 : 0;
    mend_full_width(draft, holder, &field);
    draft->last_holder = holder->addr;
    const char *refusal = good && !(field.nested && field.nested->field_count == 0)
                              ? ut_layout_add(draft->layout, &field)
                              : NULL;
    ut_field_release(&field);
    draft->is_checkable &= ut_schema_is_identifier(name);
    return good && (!refusal || refuse(builder, draft, name, refusal));
}

static bool add_member(struct builder *builder, struct draft *draft, Dwarf_Die *holder, Dwarf_Die *member,
                       uint64_t base, unsigned links)
{
    const bool is_base = dwarf_tag(member) == DW_TAG_inheritance;
    struct plain_type type;
    const bool has_type = follow_plain(builder->index, member, &type);
    const char *name = dwarf_diename(is_base && has_type ? &type.die : member),
               *shown = name ? name : "(unnamed)";
    if (++builder->steps > STEPS_MAX || links > LINKS_MAX)
        return refuse(builder, draft, shown, "written out, the type passes 1048576 members or 64 levels");
    if (!has_type)
        return refuse(builder, draft, shown, "its type is missing from the debug information");
    draft->is_checkable &= !is_base && !dwarf_hasattr(member, DW_AT_artificial);
    if (dwarf_hasattr(member, DW_AT_artificial)) /* The pointer to the virtual functions. */
        return true;
    if (die_is_struct(&type.die) && dwarf_bytesize(&type.die) < 0)
        return leave_out(builder, draft, shown,
                         "its type is declared but not defined; compile with -fstandalone-debug or "
                         "-femit-class-debug-always");
    if (name && !is_base)
        return add_field(builder, draft, holder, member, &type, base);
    uint64_t start;
    if (!die_is_struct(&type.die)) /* Bits that only pad. */
        return true;
    if (!find_start(member, &(struct ut_field){0}, &start))
        return leave_out(builder, draft, shown, "it is a virtual base");
    return add_members(builder, draft, &type.die, base + start, links + 1);
}

/* The members of bases and of anonymous structs and unions are the holder's own, as in the language. */
static bool add_members(struct builder *builder, struct draft *draft, Dwarf_Die *holder, uint64_t base,
                        unsigned links)
{
    const uint64_t usual_access =
        dwarf_tag(holder) == DW_TAG_class_type ? DW_ACCESS_private : DW_ACCESS_public;
    Dwarf_Die member;
    for (int end = dwarf_child(holder, &member); end == 0; end = dwarf_siblingof(&member, &member)) {
        const int tag = dwarf_tag(&member);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || dwarf_hasattr(&member, DW_AT_declaration))
            continue;
        draft->is_checkable &= die_number_or(&member, DW_AT_accessibility, usual_access) == DW_ACCESS_public;
        if (!add_member(builder, draft, holder, &member, base, links))
            return false;
    }
    return true;
}

static bool set_c_type(struct ut_layout *layout, Dwarf_Die *named)
{
    struct type_name name;
    type_name_of(named, &name);
    const int tag = strchr(name.text, ':') ? DW_TAG_typedef : dwarf_tag(named);
    if (name.is_local || !ut_schema_is_c_type(name.text) ||
        die_number_or(named, DW_AT_accessibility, DW_ACCESS_public) != DW_ACCESS_public)
        return true;
    const char *keyword = tag == DW_TAG_structure_type ? "struct " : tag == DW_TAG_union_type ? "union " : "";
    if (asprintf(&layout->c_type, "%s%s", keyword, name.text) < 0)
        layout->c_type = NULL;
    return layout->c_type != NULL;
}

/* The caller frees draft->layout in either case. */
static bool build(struct builder *builder, struct plain_type *type, const char *name, struct draft *draft)
{
    *draft = (struct draft){ut_layout_create(name), true, NULL};
    if (!draft->layout)
        return diag_no_memory(builder->diag);
    const uint64_t size = die_number_or(&type->die, DW_AT_byte_size, 0);
    if (size > UT_LAYOUT_SIZE_MAX || builder->depth == UT_LAYOUT_DEPTH_MAX)
        return diag_error(builder->diag, "%s: '%.200s' %s", builder->path, name,
                          size > UT_LAYOUT_SIZE_MAX ? "is larger than 1 MiB" : "nests more than 16 deep");
    draft->layout->declared_size = (uint32_t)size;
    builder->depth++;
    const bool added = add_members(builder, draft, &type->die, 0, 0);
    builder->depth--;
    if (added && draft->layout->end[UT_READING_PACKED] > size)
        return diag_error(builder->diag, "%s: the members of '%.200s' run past its size", builder->path,
                          name);
    return added && (!draft->is_checkable || !type->named.addr || set_c_type(draft->layout, &type->named) ||
                     diag_no_memory(builder->diag));
}

struct ut_layout *type_layout(const struct table *index, Dwarf_Die *die, const char *path, struct diag *diag)
{
    struct builder builder = {index, path, diag, 0, 0};
    const char *name = dwarf_diename(die);
    struct plain_type type;
    struct draft draft = {0};
    if (!make_plain(index, *die, &type) || dwarf_bytesize(&type.die) < 0) {
        diag_error(diag,
                   "%s: '%.200s' is declared but not defined; compile a file that defines a variable of it",
                   path, name);
        return NULL;
    }
    type.named = *die;
    if (build(&builder, &type, name, &draft) &&
        (draft.layout->field_count > 0 || diag_error(diag, "%s: '%.200s' has no members", path, name)))
        return draft.layout;
    ut_layout_free(draft.layout);
    return NULL;
}
