/*
 * Builds JSON with json-c, for output that is not per record. Recorded text is escaped as escape.h does it,
 * and a failed allocation sticks, so that it needs checking only once.
 */
#ifndef UTRACE_SUPPORT_JSON_H
#define UTRACE_SUPPORT_JSON_H

#include "decoder/support/output.h"

/* An object or an array in a document. `key` below is ignored for an array. */
struct json_node {
    struct json_object *value;
    bool *failed;
};

/* A new document, whose top is an object. `failed` must last as long. */
struct json_node json_start(bool *failed);

/* Writes the document as one line and frees it. False, after an error, for want of memory. */
bool json_finish(struct json_node top, struct output *output, struct diag *diag);

struct json_node json_add_object(struct json_node node, const char *key);
struct json_node json_add_array(struct json_node node, const char *key);

/* Null if `text` is. */
void json_add_text(struct json_node node, const char *key, const char *text);
void json_add_signed(struct json_node node, const char *key, int64_t value);
void json_add_unsigned(struct json_node node, const char *key, uint64_t value);
void json_add_bool(struct json_node node, const char *key, bool value);
void json_add_null(struct json_node node, const char *key);

/* The value if it is `known`, else null. */
void json_add_optional(struct json_node node, const char *key, bool known, int64_t value);

/* A random 64-bit id as a string of 16 hex digits, since many readers would round the number. */
void json_add_id(struct json_node node, const char *key, uint64_t id);

#endif
