/* Tells a ring by the name that the kernel gives its mapping or descriptor, in /proc and in core files. */
#ifndef UTRACE_READER_DUMPS_RING_NAME_H
#define UTRACE_READER_DUMPS_RING_NAME_H

#include <stdint.h>

enum ring_name_kind {
    RING_NAME_NONE,
    RING_NAME_FILE,    /* FOLDER/HOST-PID-ID.ring */
    RING_NAME_DELETED, /* The same, and " (deleted)". */
    RING_NAME_MEMFD,
};

enum ring_name_kind ring_name_parse(const char *name, uint64_t *ring_id);

#endif
