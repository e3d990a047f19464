/* For a struct with a c_type: assertions that the existing type agrees with the schema. */
#include <inttypes.h>
#include <stdio.h>

#include "schema/cgen/c_writer.h"

/* A field of the type, or of a struct within it that has no c_type of its own to be checked by. */
struct visit {
    const struct visit *holder;
    const struct ut_schema_field *details;
    const struct ut_field *field;
    uint32_t offset;
};

struct checker {
    struct c_writer *writer;
    const char *type;
    const char *path;
    struct diag *diag;
    uint32_t count; /* Of what the visitor looks for. */
};

typedef void visitor(struct checker *checker, const struct visit *visit);

static void visit_fields(struct checker *checker, const struct ut_schema_struct *source,
                         const struct visit *holder, visitor *call)
{
    bool guessed;
    const enum ut_reading reading =
        ut_layout_reading(source->layout, ut_layout_size(source->layout), &guessed);
    for (uint32_t i = 0; i < source->layout->field_count; i++) {
        const struct ut_field *field = &source->layout->fields[i];
        const struct visit visit = {holder, &source->fields[i], field,
                                    (holder ? holder->offset : 0) + field->offset[reading]};
        call(checker, &visit);
        if (field->nested && !field->is_array && !visit.details->nested->layout->c_type)
            visit_fields(checker, visit.details->nested, &visit, call);
    }
}

static void check_name(struct checker *checker, const struct visit *visit)
{
    const struct ut_schema_field *details = visit->details;
    if (!ut_schema_is_identifier(details->name) && checker->count++ == 0)
        diag_error(checker->diag,
                   "%s:%u:%u: '%.80s' cannot be a member of %s; give the member's name as 'name', and this "
                   "as 'label'",
                   checker->path, details->place.line, details->place.column, details->name, checker->type);
}

bool c_checks_are_possible(const struct ut_schema_struct *source, const char *path, struct diag *diag)
{
    struct checker checker = {.type = source->layout->c_type, .path = path, .diag = diag};
    visit_fields(&checker, source, NULL, check_name);
    return checker.count == 0;
}

static void write_member(struct output *output, const struct visit *visit)
{
    if (visit->holder) {
        write_member(output, visit->holder);
        output_char(output, '.');
    }
    output_string(output, visit->details->name);
}

static void start_assertion(struct checker *checker, const struct visit *visit, const char *before)
{
    output_format(checker->writer->output, "%s(%s(%s, ", checker->writer->assert_macro, before,
                  checker->type);
    write_member(checker->writer->output, visit);
}

static void assert_member(struct checker *checker, const struct visit *visit)
{
    struct output *output = checker->writer->output;
    const struct ut_field *field = visit->field;
    if (field->bits != 0) {
        checker->count++;
        return;
    }
    start_assertion(checker, visit, "offsetof");
    output_format(output, ") == %u);\n", visit->offset);
    start_assertion(checker, visit, "UTRACE_SIZE_OF_");
    output_format(output, ") == %u);\n", field->element_size * field->count);
    /* Whether a char or an enum is signed is the compiler's choice, and any member may be described as bytes.
     */
    if (field->nested || field->naming != UT_NAMING_NONE || field->type == UT_TYPE_CHAR ||
        (field->is_array && field->type == UT_TYPE_UINT8))
        return;
    start_assertion(checker, visit, "UTRACE_IS_OF_TYPE_");
    output_format(output, ", %d)); /* %s */\n", field->type, ut_type_name(field->type));
}

static void write_probe(struct checker *checker, const struct visit *visit, bool all_but, uint64_t expected)
{
    struct output *output = checker->writer->output;
    const uint32_t start = 8 * visit->offset + visit->field->bit_offset, end = start + visit->field->bits;
    output_format(output, "    __builtin_memset(bytes, %s, sizeof bytes);\n", all_but ? "0xff" : "0");
    for (uint32_t byte = (all_but ? start : end - 1) / 8; 8 * byte < end; byte++) {
        unsigned bits = 0;
        for (uint32_t bit = 8 * byte; bit < 8 * byte + 8; bit++)
            bits |= (unsigned)(all_but ? bit < start || bit >= end : bit == end - 1) << bit % 8;
        output_format(output, "    bytes[%u] = 0x%02x;\n", byte, bits);
    }
    output_string(output, "    agree = agree && UTRACE_CAST_(uint64_t, probe->");
    write_member(output, visit);
    output_format(output, ") == UINT64_C(0x%" PRIx64 ");\n", expected);
}

/* The top bit alone shows the place and the sign; all bits but the field's show that it is no wider. */
static void probe_bit_field(struct checker *checker, const struct visit *visit)
{
    if (visit->field->bits == 0)
        return;
    write_probe(checker, visit, false,
                ut_field_narrow(visit->field, UINT64_C(1) << (visit->field->bits - 1)));
    write_probe(checker, visit, true, 0);
}

/* No constant expression gives the place of a bit-field, but an optimiser works this out. */
static void write_bits_function(struct checker *checker, const struct ut_schema_struct *source)
{
    struct c_writer *writer = checker->writer;
    const char *name = c_struct_of(writer, source)->bits_function =
        c_writer_claim(writer, source->key, "bits_agree");
    const char *refusal = c_writer_claim(writer, source->key, "bits_differ");
    output_format(writer->output,
                  "\nvoid %s(void) UTRACE_ERROR_(\"the bit-fields of %s differ from the schema\");\n\n"
                  "static UTRACE_FOLDED_ bool %s(void)\n{\n"
                  "    unsigned char bytes[sizeof(%s)] __attribute__((aligned(__alignof__(%s))));\n"
                  "    const void *start = bytes;\n"
                  "    const %s *probe = UTRACE_CAST_(const %s *, start);\n"
                  "    bool agree = true;\n",
                  refusal, checker->type, name, checker->type, checker->type, checker->type, checker->type);
    visit_fields(checker, source, NULL, probe_bit_field);
    output_format(writer->output,
                  "    if (__builtin_constant_p(agree) && !agree)\n        %s();\n    return agree;\n}\n",
                  refusal);
}

void c_checks_write(struct c_writer *writer, const struct ut_schema_struct *source)
{
    struct checker checker = {.writer = writer, .type = source->layout->c_type};
    output_format(writer->output,
                  "/* %s must be defined before this header is included. */\n%s(sizeof(%s) == %u);\n",
                  checker.type, writer->assert_macro, checker.type, ut_layout_size(source->layout));
    visit_fields(&checker, source, NULL, assert_member);
    if (checker.count > 0)
        write_bits_function(&checker, source);
    output_char(writer->output, '\n');
}
