/*
 * A library whose records come from inlined code, for symbols.py to build in many ways, as C and as C++. It
 * is compiled twice: with -DOTHER_UNIT it is a unit whose function only link-time optimisation can inline.
 */
#include <utrace.h>

#define INLINED static inline __attribute__((always_inline))

__attribute__((visibility("hidden"))) void from_other_unit(TraHandle handle);

#ifdef OTHER_UNIT

void from_other_unit(TraHandle handle)
{
    UtraceTrySubmit(handle, 0, "other", 5);
    __asm__ volatile("");
}

#else

INLINED void note(TraHandle handle, const char *text)
{
    UtraceTrySubmit(handle, 0, text, 5);
    __asm__ volatile("");
}

INLINED void note_each(TraHandle handle, int count)
{
    for (volatile int i = 0; i < count; i++) {
        const char *volatile text = "block";
        note(handle, text);
    }
}

#ifdef __cplusplus
namespace driver
{
struct Queue {
    TraHandle handle;
    __attribute__((noinline)) void flush()
    {
        [this]() __attribute__((noinline))
        {
            note(handle, "local");
        }
        ();
        note(handle, "class");
    }
};
} // namespace driver
extern "C"
#endif
    void
    run(TraHandle handle)
{
    UtraceTrySubmit(handle, 0, "plain", 5);
    note(handle, "first");
    note_each(handle, 1);
    from_other_unit(handle);
#ifdef __cplusplus
    driver::Queue{handle}.flush();
#endif
    __asm__ volatile("");
}

#endif
