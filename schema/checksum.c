#include "schema/checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t ut_checksum(const void *bytes, size_t size)
{
    return XXH32(bytes, size, 0);
}

uint64_t ut_hash(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
