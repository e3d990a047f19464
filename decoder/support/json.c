#include "decoder/support/json.h"

#include <inttypes.h>
#include <json-c/json_object.h>
#include <stdio.h>
#include <stdlib.h>

/* Takes over `value`, which is JSON's null if it is a null pointer. */
static bool attach(struct json_node node, const char *key, struct json_object *value)
{
    bool attached = false;
    if (json_object_is_type(node.value, json_type_array)) {
        attached = json_object_array_add(node.value, value) == 0;
    } else if (node.value) {
        /* Keys may be recorded text too, and json-c would pass bad UTF-8 on. */
        char *safe_key = escape_copy(key, ESCAPE_BARE);
        attached = safe_key && json_object_object_add(node.value, safe_key, value) == 0;
        free(safe_key);
    }
    if (!attached)
        json_object_put(value);
    return attached;
}

static struct json_node add(struct json_node node, const char *key, struct json_object *value)
{
    if (value && attach(node, key, value))
        return (struct json_node){value, node.failed};
    *node.failed = true;
    return (struct json_node){NULL, node.failed};
}

struct json_node json_start(bool *failed)
{
    struct json_object *top = json_object_new_object();
    *failed = !top;
    return (struct json_node){top, failed};
}

bool json_finish(struct json_node top, struct output *output, struct diag *diag)
{
    const char *text = *top.failed ? NULL : json_object_to_json_string_ext(top.value, JSON_C_TO_STRING_PLAIN);
    const bool made = text != NULL;
    if (made) {
        output_string(output, text);
        output_char(output, '\n');
    }
    json_object_put(top.value);
    return made || diag_no_memory(diag);
}

struct json_node json_add_object(struct json_node node, const char *key)
{
    return add(node, key, json_object_new_object());
}

struct json_node json_add_array(struct json_node node, const char *key)
{
    return add(node, key, json_object_new_array());
}

void json_add_text(struct json_node node, const char *key, const char *text)
{
    if (!text) {
        json_add_null(node, key);
        return;
    }
    const size_t size = strlen(text);
    char *quoted = malloc(ESCAPE_GROWTH * size + sizeof "\"\"");
    struct json_object *value = quoted ? json_object_new_string("") : NULL;
    if (value) {
        quoted[0] = '"';
        memcpy(escape_into(quoted + 1, text, size, ESCAPE_JSON), "\"", sizeof "\"");
        json_object_set_serializer(value, json_object_userdata_to_json_string, quoted,
                                   json_object_free_userdata);
    } else {
        free(quoted);
    }
    add(node, key, value);
}

void json_add_signed(struct json_node node, const char *key, int64_t value)
{
    add(node, key, json_object_new_int64(value));
}

void json_add_unsigned(struct json_node node, const char *key, uint64_t value)
{
    add(node, key, json_object_new_uint64(value));
}

void json_add_bool(struct json_node node, const char *key, bool value)
{
    add(node, key, json_object_new_boolean(value));
}

void json_add_null(struct json_node node, const char *key)
{
    if (!attach(node, key, NULL))
        *node.failed = true;
}

void json_add_optional(struct json_node node, const char *key, bool known, int64_t value)
{
    if (known)
        json_add_signed(node, key, value);
    else
        json_add_null(node, key);
}

void json_add_id(struct json_node node, const char *key, uint64_t id)
{
    char text[2 * sizeof id + 1];
    snprintf(text, sizeof text, "%016" PRIx64, id);
    json_add_text(node, key, text);
}
