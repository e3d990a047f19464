#include "schema/build_id.h"

#include <elf.h>
#include <string.h>

struct ut_build_id ut_build_id_in_notes(const void *notes, size_t size, uint64_t alignment)
{
    const uint8_t *bytes = notes;
    const uint64_t padding = alignment == 8 ? 7 : 3;
    Elf64_Nhdr note; /* That of a 32-bit file is the same. */
    for (uint64_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, bytes + at, sizeof note);
        const uint64_t content = (at + sizeof note + note.n_namesz + padding) & ~padding;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            content + note.n_descsz <= size &&
            memcmp(bytes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return (struct ut_build_id){bytes + content, note.n_descsz};
        at = (content + note.n_descsz + padding) & ~padding;
    }
    return (struct ut_build_id){0};
}

void ut_build_id_format(char text[BUILD_ID_TEXT_SIZE], const void *id, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = id;
    for (size_t i = 0; i < size && i < BUILD_ID_MAX; i++) {
        *text++ = digits[bytes[i] >> 4];
        *text++ = digits[bytes[i] & 0xf];
    }
    *text = '\0';
}
