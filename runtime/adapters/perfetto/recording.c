#include "runtime/adapters/perfetto/recording.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/adapters/perfetto/categories.h"
#include "schema/checksum.h"
#include "schema/track_event_format.h"

enum {
    SLOT_PAYLOAD = 64,
    DEFAULT_SLOTS = 4096,
};

struct PerfettoProducerBackendInitArgs {
    uint32_t size_hint_kb;
};

struct recording recording;
uint64_t perfetto_te_process_track_uuid;

static uint32_t size_hint_kb;

uint64_t read_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A uuid that no other process has, on any host. */
static void name_process(void)
{
    const uint64_t seed[] = {(uint64_t)getpid(), read_clock_ns(CLOCK_REALTIME),
                             read_clock_ns(CLOCK_BOOTTIME)};
    perfetto_te_process_track_uuid = ut_hash(seed, sizeof seed) | UINT64_C(1) << 63;
}

/* A child that goes on to exec should get no ring, so its first event on a track tells the catalog. */
static void after_fork(void)
{
    name_process();
    recording.process_is_listed = false;
    recording.forks++;
    categories_after_fork();
}

/* At load, so that it runs before the fork handlers of whoever is linked with us, which may emit events. */
__attribute__((constructor(101))) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static bool list_process(void)
{
    uint8_t track[UT_TRACK_HEADER_SIZE] = {[sizeof(uint64_t)] = UT_TRACK_PROCESS};
    memcpy(track, &perfetto_te_process_track_uuid, sizeof(uint64_t));
    return recording.utrace.intern(UT_ENTRY_TRACK, track, sizeof track) != 0;
}

static uint16_t slots_wanted(void)
{
    const uint64_t slots = (uint64_t)__atomic_load_n(&size_hint_kb, __ATOMIC_RELAXED) * 1024 / SLOT_PAYLOAD;
    return slots < DEFAULT_SLOTS ? DEFAULT_SLOTS : slots > UINT16_MAX ? UINT16_MAX : (uint16_t)slots;
}

/* If this fails, every category stays off, and UtraceLastError says why. */
static void start(void)
{
    name_process();
    const struct ut_extension *utrace = UtraceExtension(UT_EXTENSION_VERSION);
    if (!utrace)
        return;
    const TraceAttr attr = {.msgNum = slots_wanted(), .msgSize = SLOT_PAYLOAD};
    const TraHandle handle =
        utrace->create(TRACER_TYPE_SCHEDULE, UT_TRACK_EVENT_OBJECT, &attr, UT_ENCODING_TRACK_EVENT);
    if (handle <= 0)
        return;
    const char *release = secure_getenv("UTRACE_PERFETTO_HEADERS");
    recording.headers_release = release ? strtoul(release + (*release == 'v'), NULL, 10) : 0;
    recording.utrace = *utrace;
    recording.handle = handle;
    recording.process_is_listed = list_process();
    /* Pairs with recording_is_running, and publishes the other members. */
    __atomic_store_n(&recording.is_running, true, __ATOMIC_RELEASE);
}

void PerfettoTeInit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

struct PerfettoTeTimestamp PerfettoTeGetTimestamp(void)
{
    return (struct PerfettoTeTimestamp){UT_CLOCK_BOOT, read_clock_ns(CLOCK_BOOTTIME)};
}

pid_t PerfettoGetThreadIdImpl(void)
{
    return (pid_t)syscall(SYS_gettid);
}

void PerfettoProducerActivateTriggers(const char *names[], uint32_t ttlMs)
{
    (void)ttlMs;
    const struct ut_extension *utrace = UtraceExtension(UT_EXTENSION_VERSION);
    if (!utrace || !names || !names[0])
        return;
    char joined[UT_NAME_SIZE] = "";
    for (size_t index = 0, length = 0; names[index] && length < sizeof joined - 1; index++) {
        if (index > 0)
            joined[length++] = '+';
        const size_t part = strnlen(names[index], sizeof joined - 1 - length);
        memcpy(joined + length, names[index], part);
        length += part;
    }
    utrace->trigger(joined);
}

struct PerfettoProducerBackendInitArgs *PerfettoProducerBackendInitArgsCreate(void)
{
    return calloc(1, sizeof(struct PerfettoProducerBackendInitArgs));
}

void PerfettoProducerBackendInitArgsDestroy(struct PerfettoProducerBackendInitArgs *args)
{
    free(args);
}

void PerfettoProducerBackendInitArgsSetShmemSizeHintKb(struct PerfettoProducerBackendInitArgs *args,
                                                       uint32_t size)
{
    if (args)
        args->size_hint_kb = size;
}

/* A ring names its own host, and the export tells hosts apart by that. */
void PerfettoProducerBackendInitArgsSetMachineId(struct PerfettoProducerBackendInitArgs *args, uint32_t id)
{
    (void)args;
    (void)id;
}

/* There is no service to connect to, so both backends only pass on the hint. */
void PerfettoProducerSystemInit(const struct PerfettoProducerBackendInitArgs *args)
{
    if (args && args->size_hint_kb != 0)
        __atomic_store_n(&size_hint_kb, args->size_hint_kb, __ATOMIC_RELAXED);
}

void PerfettoProducerInProcessInit(const struct PerfettoProducerBackendInitArgs *args)
{
    PerfettoProducerSystemInit(args);
}
