#include "runtime/process/handles.h"

#include "runtime/process/errors.h"
#include "runtime/system/sys.h"

uint64_t ut_handle_make(uint32_t index)
{
    static uint64_t serial;
    if (serial == 0)
        serial = (ut_random() >> 16) + (UINT64_C(1) << 32);
    return ++serial * UT_GATES_MAX + index;
}

bool ut_name_parse(struct ut_name *name, const char *text, const char *what)
{
    const size_t length = text ? strnlen(text, UT_NAME_SIZE) : 0;
    *name = (struct ut_name){0};
    if (length == 0)
        ut_fail(TRACE_INVALID_PARAM, 0, "the name of %s is %s", what, text ? "empty" : "null");
    else if (length == UT_NAME_SIZE)
        ut_fail(TRACE_INVALID_PARAM, 0, "the name of %s is longer than 31 bytes: '%s'", what, text);
    else
        memcpy(name->text, text, length);
    return name->text[0] != '\0';
}
