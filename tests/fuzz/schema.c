/* The input as a schema file, which must survive being written and read again, and as a layout to export. */
#include <stdlib.h>

#include "decoder/export/schema.h"
#include "decoder/reader/input/schema_file.h"
#include "schema/cgen/c_header.h"
#include "schema/layout_codec.h"

static void require_same_layouts(const struct ut_schema *a, const struct ut_schema *b)
{
    if (!b || a->struct_count != b->struct_count)
        abort();
    for (size_t i = 0; i < a->struct_count; i++) {
        uint32_t first;
        uint32_t second;
        if (!ut_schema_fingerprint(a->structs[i].layout, &first) ||
            !ut_schema_fingerprint(b->structs[i].layout, &second) || first != second)
            abort();
    }
}

static void export_layout(const struct ut_layout *layout, bool must_read_back)
{
    struct trace_lane lane = {.info.object.name = "object", .layouts = {layout}};
    size_t size;
    char *text = schema_export(&(struct trace_lane *){&lane}, 1, &size);
    struct ut_schema *again = text ? schema_file_parse("exported", text, size, &(struct diag){0}) : NULL;
    if (!text || (must_read_back && !again))
        abort();
    ut_schema_free(again);
    free(text);
}

static void use_schema(const struct ut_schema *schema)
{
    struct diag diag = {0};
    struct output output;
    if (c_header_check(schema, "input", &diag) && output_open(&output, "/dev/null", &diag)) {
        c_header_write(schema, "input", "fuzz", &output, &diag);
        output_close(&output, &diag);
    }
    size_t size;
    char *text = ut_schema_write(schema, is_plain_text, &size);
    struct ut_schema *again = text ? schema_file_parse("written", text, size, &diag) : NULL;
    require_same_layouts(schema, again);
    ut_schema_free(again);
    free(text);
    if (schema->struct_count > 0)
        export_layout(schema->structs[schema->struct_count - 1].layout, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ut_schema *schema = schema_file_parse("input", data, size, &(struct diag){0});
    if (schema)
        use_schema(schema);
    ut_schema_free(schema);

    const char *refusal;
    struct ut_layout *layout = ut_layout_decode(data, size, &refusal);
    if (layout)
        export_layout(layout, false);
    ut_layout_free(layout);
    return 0;
}
