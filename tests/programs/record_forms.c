/* Every form that the one-line macros take, in C and in C++. record_forms.sh holds what it must decode to. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utrace.h>
#include <utrace_perfetto.h>

#ifdef __cplusplus
#include <stdexcept>
#include <string>
#if __cplusplus >= 201703L
#include <string_view>
#endif
#endif

enum state {
    IDLE,
    BUSY = 7
};

struct __attribute__((packed)) job {
    char tag;
    uint32_t id;
    char name[4];
    char after[4];
    unsigned valid : 1;
    int delta : 5;
    __extension__ uint64_t wide : 40;
};

struct note {
    int length;
    __extension__ char text[0];
};

static UtraceCategory steps = UTRACE_CATEGORY_INIT("steps");
static int evaluations;

static int evaluate(void)
{
    return ++evaluations;
}

void on_completion(void);
void on_completion(void)
{
}

static void record_numbers(TraHandle queue)
{
    const int8_t i8 = INT8_MIN;
    const uint16_t u16 = UINT16_MAX;
    volatile int32_t i32 = -3;
    const uint64_t u64 = UINT64_MAX;
    const long long i64 = INT64_MIN;
    const bool done = true;
    const char letter = 'x';
    const enum state state = BUSY;
    const float ratio = 0.5F;
    const double seconds = -1e100;
    const void *nowhere = UTRACE_NULL_;
    UTRACE_RECORD(queue, "tick");
    UTRACE_RECORD(queue, "numbers", i8, u16, i32, u64, i64, done, letter, state, ratio, seconds, nowhere);
    /* More than a slot holds. */
    UTRACE_RECORD(queue, "many", u64, i64, u64, i64, u64, i64, u64, i64, u64, i64, u64, i64, u64, i64,
                  seconds, UTRACE_AS(last, "end"));
}

static void record_expressions(TraHandle queue)
{
    static struct job jobs[1] = {{'j', 9, {'f', 'u', 'l', 'l'}, "xyz", 1, -16, UINT64_C(0xffffffffff)}};
    const struct job *job = jobs;
    const unsigned head = 2, tail = 5;
    char *mapped = UTRACE_NULL_;
    errno = EINTR;
    UTRACE_RECORD(queue, "members", job->id, job->name, job->valid, jobs[0].delta, UTRACE_HEX(job->wide));
    UTRACE_RECORD(queue, "a, \"b\"", errno, (head + tail), strlen(",)"), UTRACE_AS(depth, tail - head),
                  UTRACE_AS(mask, UTRACE_HEX(tail << 4)), UTRACE_HEX(UTRACE_AS(base, mapped)));
    UTRACE_RECORD(queue, "callback", UTRACE_AS(known, UTRACE_SYMBOL(on_completion)), UTRACE_SYMBOL(head));
    UTRACE_RECORD(queue, "order", UTRACE_AS(first, evaluate()), UTRACE_AS(second, evaluate()), evaluations);
}

static void record_strings(TraHandle queue)
{
    const TraHandle narrow = UtraceGetHandle(TRACER_TYPE_SCHEDULE, "narrow");
    const char *absent = UTRACE_NULL_, *empty = "",
               *accents = "\303\251\303\251\303\251\303\251\303\251\303\251";
    char digits[32] = "0123456789abcdefghij";
    struct note *note = UTRACE_CAST_(struct note *, calloc(1, sizeof *note + 8));
    memcpy(note + 1, "flexed", 7);
    UTRACE_RECORD(queue, "strings", absent, empty, digits, note->text);
    UTRACE_RECORD(narrow, "shared", UTRACE_AS(id, 1), digits, UTRACE_AS(brief, "ab"), accents);
    UTRACE_PRINTF(narrow, "<%s> %d", digits, 1);
    free(note);
}

static void record_formats(TraHandle queue)
{
    const char unended[3] = {'a', 'b', 'c'};
    UTRACE_PRINTF(queue, "plain\n");
    UTRACE_PRINTF(queue, "reset of %s failed: %d, %.*s %5.1f%% %#lx", "gpu0", -5, 3, unended, 99.25, 255UL);
}

static int scoped(int leave)
{
    UTRACE_SCOPE(steps, "outer", UTRACE_ARG_INT("leave", leave));
    UTRACE_SCOPE(steps, "inner", UTRACE_ON_TRACK("engine", 1));
    if (leave)
        return 1;
    UTRACE_INSTANT(steps, "stayed");
    return 0;
}

#ifdef __cplusplus
enum class engine : uint8_t {
    copy = 3
};

struct device {
    static const int engines = 4;
    template <typename T> static void log(TraHandle queue, T value)
    {
        UTRACE_RECORD(queue, "template", value, engines);
    }
};

static void record_cxx(TraHandle queue)
{
    const std::string name("a\0b", 3);
#if __cplusplus >= 201703L
    const std::string_view view = std::string_view("viewed").substr(0, 4), unset;
#else
    const std::string view = "view", unset;
#endif
    UTRACE_RECORD(queue, "cxx", name, view, unset, UTRACE_AS(made, std::string(20, 'm') + "!"), engine::copy,
                  nullptr, UTRACE_AS(lambda, [] { return 6; }()));
    device::log(queue, 1.5);
    device::log(queue, "text");
    try {
        UTRACE_SCOPE(steps, "throws");
        throw std::runtime_error("");
    } catch (const std::exception &) {
        UTRACE_INSTANT(steps, "caught");
    }
}
#endif

int main(void)
{
    static TraceAttr narrow;
    const TraHandle queue = UtraceTryCreate(TRACER_TYPE_SCHEDULE, "queue", UTRACE_NULL_);
    int round;
    narrow.msgSize = 22;
    UtraceCategoryRegister(&steps);
    if (UtraceTryCreate(TRACER_TYPE_SCHEDULE, "narrow", &narrow) > 0)
        record_strings(queue);
    record_numbers(queue);
    record_expressions(queue);
    record_formats(queue);
    scoped(scoped(0) + 1);
#ifdef __cplusplus
    record_cxx(queue);
#endif
    UTRACE_IF_PRESENT_(UtraceSetEnabled, queue, false);
    for (round = 0; round < 4; round++) {
        UTRACE_RECORD(round < 2 ? queue : TRACE_INVALID_HANDLE, "never", evaluate());
        UTRACE_PRINTF(queue, "never %d", evaluate());
    }
    printf("%d evaluations\n", evaluations);
    return UtraceIsPresent() && UtraceSave(TRACER_TYPE_SCHEDULE, false) != TRACE_SUCCESS;
}
