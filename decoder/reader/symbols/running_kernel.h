/* What the running kernel tells of itself. */
#ifndef UTRACE_READER_SYMBOLS_RUNNING_KERNEL_H
#define UTRACE_READER_SYMBOLS_RUNNING_KERNEL_H

#include <stdbool.h>

#include "schema/build_id.h"

/* "" if it cannot be learnt. */
void running_kernel_build_id(char build_id[BUILD_ID_TEXT_SIZE]);

/* Whether this is the boot that has that id. */
bool running_kernel_has_boot_id(const char *boot_id);

#endif
