/* A process's memory and mapped files, as an ELF core file has them. The file is untrusted and may be cut. */
#ifndef UTRACE_READER_DUMPS_CORE_IMAGE_H
#define UTRACE_READER_DUMPS_CORE_IMAGE_H

#include "decoder/support/array.h"
#include "decoder/support/diag.h"

/* Memory that is in the file. */
struct core_segment {
    uint64_t address;
    uint64_t offset;
    uint64_t size;
};

/* A mapping of the start of a file. */
struct core_mapping {
    uint64_t address;
    uint64_t size;
    const char *path;
};

struct core_image {
    int fd;
    struct Elf *elf;
    bool is_cut;
    /* By address, and disjoint. Together they are no larger than the file. */
    ARRAY_OF(struct core_segment) segments;
    ARRAY_OF(struct core_mapping) mappings;
};

/* False after reporting why. Close the image in either case. */
bool core_image_open(struct core_image *core, const char *name, const char *path, struct diag *diag);
void core_image_close(struct core_image *core);

/* How many of the `size` bytes from `address` on the core holds, up to the first gap. */
uint64_t core_image_span(const struct core_image *core, uint64_t address, uint64_t size);

/* Copies what the core holds of the range, leaves the other bytes alone, and returns how many it copied. */
uint64_t core_image_copy(const struct core_image *core, uint64_t address, void *bytes, uint64_t size);

#endif
