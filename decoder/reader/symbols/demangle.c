#include "decoder/reader/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A name may refer back to its own parts, so a short one can stand for gigabytes. It then stays mangled.
     */
    DEMANGLED_MAX = 64 * 1024
};

struct plain_name {
    jmp_buf too_long;
    size_t length;
    char text[DEMANGLED_MAX];
};

bool is_mangled(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static void append(const char *text, size_t length, void *context)
{
    struct plain_name *name = context;
    if (length >= sizeof name->text - name->length)
        longjmp(name->too_long, 1);
    *(char *)mempcpy(name->text + name->length, text, length) = '\0';
    name->length += length;
}

static bool expand(const char *mangled, struct plain_name *name)
{
    if (setjmp(name->too_long) != 0)
        return false;
    /* Rust comes first, since its older mangling is also valid C++. Its hashes are left out. */
    name->length = 0;
    if (!rust_demangle_callback(mangled, 0, append, name)) {
        name->length = 0;
        if (!cplus_demangle_v3_callback(mangled, DMGL_PARAMS, append, name))
            return false;
    }
    return name->length > 0;
}

char *demangle(const char *name)
{
    if (!is_mangled(name))
        return strdup(name);
    /* "@plt" and "@@VERSION" are no part of the mangled name. */
    const char *suffix = name + strcspn(name, "@");
    char *mangled = strndup(name, (size_t)(suffix - name)), *result = NULL;
    struct plain_name *plain = malloc(sizeof *plain);
    if (mangled && plain &&
        asprintf(&result, "%s%s", expand(mangled, plain) ? plain->text : mangled, suffix) < 0)
        result = NULL;
    free(plain);
    free(mangled);
    return result;
}
