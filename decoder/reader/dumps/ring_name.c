#include "decoder/reader/dumps/ring_name.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "schema/ring_format.h"

enum {
    ID_DIGITS = 16
};

static bool drop_suffix(const char *name, size_t *length, const char *suffix)
{
    const size_t size = strlen(suffix);
    if (*length < size || memcmp(name + *length - size, suffix, size) != 0)
        return false;
    *length -= size;
    return true;
}

enum ring_name_kind ring_name_parse(const char *name, uint64_t *ring_id)
{
    size_t length = strlen(name);
    const bool is_deleted = drop_suffix(name, &length, " (deleted)");
    const bool is_file = drop_suffix(name, &length, UT_RING_SUFFIX);
    if (length < ID_DIGITS)
        return RING_NAME_NONE;
    length -= ID_DIGITS;
    if (strspn(name + length, "0123456789abcdef") != ID_DIGITS)
        return RING_NAME_NONE;
    *ring_id = strtoull(name + length, NULL, 16);
    if (is_file)
        return is_deleted ? RING_NAME_DELETED : RING_NAME_FILE;
    return drop_suffix(name, &length, "/memfd:" UT_RING_MEMFD_PREFIX) ? RING_NAME_MEMFD : RING_NAME_NONE;
}
