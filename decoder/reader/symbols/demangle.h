/* The names of C++ and Rust functions as their source has them. */
#ifndef UTRACE_READER_SYMBOLS_DEMANGLE_H
#define UTRACE_READER_SYMBOLS_DEMANGLE_H

#include <stdbool.h>

bool is_mangled(const char *name);

/* A new string: the name demangled, or else a copy. Null for want of memory. */
char *demangle(const char *name);

#endif
