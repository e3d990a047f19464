#include "runtime/adapters/perfetto/encoder.h"

#include <errno.h>
#include <sys/mman.h>

/* Long events borrow this mapping: threads may have small stacks, and signal handlers cannot call malloc. */
static uint8_t *spare;

static uint8_t *borrow(void)
{
    /* Pairs with the exchange in encoder_give_back: the last borrower has finished with the bytes. */
    uint8_t *mapping = __atomic_exchange_n(&spare, NULL, __ATOMIC_ACQUIRE);
    if (mapping)
        return mapping;
    const int saved_errno = errno;
    mapping = mmap(NULL, UT_SPANNING_MAX, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return mapping == MAP_FAILED ? NULL : mapping;
}

void encoder_give_back(struct encoder *encoder)
{
    /* Pairs with borrow(), and with itself for the mapping that it displaces: their users have finished. */
    uint8_t *displaced = __atomic_exchange_n(&spare, encoder->bytes, __ATOMIC_ACQ_REL);
    const int saved_errno = errno;
    if (displaced)
        munmap(displaced, UT_SPANNING_MAX);
    errno = saved_errno;
}

bool encoder_grow(struct encoder *encoder, size_t more)
{
    const bool fits = more <= encoder->limit - encoder->size;
    uint8_t *bytes = !fits ? NULL : encoder->bytes == encoder->on_stack ? borrow() : encoder->bytes;
    if (!bytes) {
        encoder->trimmed = true;
        return false;
    }
    if (bytes != encoder->bytes)
        encoder->bytes = memcpy(bytes, encoder->bytes, encoder->size);
    encoder->room = encoder->limit;
    return true;
}

uint32_t encoder_measure(struct encoder *encoder, const char *string, uint32_t limit)
{
    uint32_t size = string ? (uint32_t)strnlen(string, limit + 1) : 0;
    if (string && size <= limit)
        return size;
    encoder->trimmed = true;
    if (!string)
        return 0;
    size = limit;
    while (limit - size < 3 && (string[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static bool encode_bytes(struct encoder *encoder, uint32_t kind, const char *bytes, uint32_t size,
                         uint64_t number)
{
    if (!bytes)
        return encode_item(encoder, kind, 0, number);
    uint8_t *to = encoder_reserve(encoder, ITEM_SIZE_MAX + (size_t)size);
    if (to)
        encoder_commit(encoder, mempcpy(put_item(to, kind | UT_ITEM_INLINE, size, number), bytes, size));
    return to;
}

bool encode_inline(struct encoder *encoder, uint32_t kind, const char *string, uint32_t limit,
                   uint64_t number)
{
    return encode_bytes(encoder, kind, string, encoder_measure(encoder, string, limit), number);
}

bool encode_named(struct encoder *encoder, uint32_t kind, const char *name, uint64_t number)
{
    const struct interned *known = name ? interned_by_hint(name) : NULL;
    const uint32_t size = known ? 0 : encoder_measure(encoder, name, NAME_SIZE_MAX);
    if (name && !known)
        known = intern_string(name, size);
    return known ? encode_item(encoder, kind, known->id, number)
                 : encode_bytes(encoder, kind, name, size, number);
}
