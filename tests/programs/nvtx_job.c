/* A program that knows NVTX and nothing of utrace. It ends by a kill, so that its ring file stays. */
#include <assert.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TYPE(name) NVTX_PAYLOAD_ENTRY_TYPE_##name
#define FLAG(name) NVTX_PAYLOAD_ENTRY_FLAG_##name
#define ATTRIBUTES(...)                                                                                      \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, __VA_ARGS__})
#define MESSAGE(text) .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = (text)
#define MEMBERS(...)                                                                                         \
    .entries = (nvtxPayloadSchemaEntry_t[]){__VA_ARGS__},                                                    \
    .numEntries = sizeof((nvtxPayloadSchemaEntry_t[]){__VA_ARGS__}) / sizeof(nvtxPayloadSchemaEntry_t)
#define SCHEMA(...)                                                                                          \
    nvtxPayloadSchemaRegister(io, &(nvtxPayloadSchemaAttr_t){.fieldMask = UINT64_MAX, __VA_ARGS__})

static nvtxDomainHandle_t io;

static void *finish_elsewhere(void *range)
{
    nvtxNameOsThreadW((uint32_t)syscall(SYS_gettid), L"helper \u00e9");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void ranges(void)
{
    nvtxNameOsThreadA((uint32_t)pthread_self(), "main loop");
    const int depths[] = {nvtxRangePop(),
                          nvtxRangePushA("outer"),
                          nvtxDomainRangePushEx(io, ATTRIBUTES(MESSAGE("read"))),
                          nvtxRangePushW(L"wide \u00e9\u20ac\U0001F600"),
                          nvtxRangePop(),
                          nvtxRangePop(),
                          nvtxDomainRangePop(io)};
    assert(depths[0] < 0 && depths[1] == 0 && depths[2] == 0 && depths[3] == 1);
    assert(depths[4] == 1 && depths[5] == 0 && depths[6] == 0);

    nvtxRangeId_t first = nvtxRangeStartA("first");
    const nvtxRangeId_t second = nvtxDomainRangeStartEx(io, ATTRIBUTES(MESSAGE("second")));
    pthread_t thread;
    pthread_create(&thread, NULL, finish_elsewhere, &first);
    pthread_join(thread, NULL);
    nvtxRangeStartW(L"never ended");
    nvtxRangeEnd(first); /* Again: it must not end the range that has taken its track. */
    nvtxDomainRangeEnd(io, second);
}

static void marks(void)
{
    nvtxNameCategoryA(1, "default's");
    nvtxDomainNameCategoryW(io, 1, L"io's");
    nvtxMarkEx(ATTRIBUTES(MESSAGE("named"), .category = 1, .payloadType = NVTX_PAYLOAD_TYPE_INT32,
                          .payload.iValue = -5));
    nvtxDomainMarkEx(io, ATTRIBUTES(MESSAGE("named"), .category = 1, .payloadType = NVTX_PAYLOAD_TYPE_FLOAT,
                                    .payload.fValue = 1.5F));
    char text[] = "registered";
    nvtxStringHandle_t registered = nvtxDomainRegisterStringA(io, text);
    text[0] = 'X';
    nvtxDomainMarkEx(nvtxDomainCreateW(L"io"),
                     ATTRIBUTES(.category = 7, .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                .message.registered = registered));
}

static void mark_payload(uint64_t schema, const void *bytes, size_t size)
{
    nvtxMarkPayload(io, &(nvtxPayloadData_t){schema, size, bytes}, 1);
}

/* No offsets are given, so the library must place each member where the compiler did. */
static void payloads(void)
{
    const nvtxPayloadEnum_t modes[] = {{"none", 0, 0}, {"read", 1, 1}, {"write", 2, 1}};
    const uint64_t mode = nvtxPayloadEnumRegister(
        io, &(nvtxPayloadEnumAttr_t){
                .fieldMask = UINT64_MAX, .entries = modes, .numEntries = 3, .sizeOfEnum = 2});
    const uint64_t point =
        SCHEMA(.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
               MEMBERS({.type = TYPE(DOUBLE), .name = "x"}, {.type = TYPE(INT8), .name = "y"}));
    const uint64_t either =
        SCHEMA(.type = NVTX_PAYLOAD_SCHEMA_TYPE_UNION, .payloadStaticSize = 4,
               MEMBERS({.type = TYPE(INT), .name = "i"}, {.type = TYPE(FLOAT), .name = "f"}));
    const struct {
        uint8_t which;
        struct {
            double x;
            int8_t y;
        } at;
        uint16_t modes[3];
        char title[6];
        const char *path;
        float either;
        uint16_t half, secret;
        uint16_t wide[3];
        void *address;
    } request = {1,      {0.5, -3}, {0, 3, 8},           "copy",        "/tmp/a", 2.5F,
                 0xc500, 9,         {0xd83d, 0xde00, 0}, (void *)0x1000};
    const uint64_t schema =
        SCHEMA(.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC, .schemaId = NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 5,
               MEMBERS(
                   {.type = TYPE(UINT8), .name = "which"}, {.type = point, .name = "at"},
                   {.flags = FLAG(ARRAY_FIXED_SIZE), .type = mode, .name = "modes", .arrayOrUnionDetail = 3},
                   {.flags = FLAG(EVENT_MESSAGE), .type = TYPE(CSTRING), .arrayOrUnionDetail = 6},
                   {.type = TYPE(CSTRING), .name = "path"}, {.type = either, .name = "either"},
                   {.type = TYPE(FLOAT16), .name = "half"}, {.flags = FLAG(HIDE), .type = TYPE(UINT16)},
                   {.type = TYPE(CSTRING_UTF16), .name = "wide", .arrayOrUnionDetail = 3},
                   {.type = TYPE(ADDRESS)}));
    assert(schema == NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 5);
    mark_payload(schema, &request, sizeof request);
    mark_payload(schema, &request, 9);

    const uint64_t packed =
        SCHEMA(.type = NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC, .packAlign = 1,
               MEMBERS({.type = TYPE(UINT8), .name = "count"},
                       {.flags = FLAG(ARRAY_LENGTH_INDEX), .type = TYPE(INT16), .name = "v"},
                       {.flags = FLAG(ARRAY_ZERO_TERMINATED) | FLAG(EVENT_MESSAGE), .type = TYPE(CSTRING)},
                       {.type = TYPE(UINT8), .name = "last"}));
    const nvtxPayloadData_t begin = {packed, 14, "\2\1\0\377\377dynamic\0\7"},
                            end = {TYPE(CSTRING), SIZE_MAX, "done"};
    nvtxRangePushPayload(io, &begin, 1);
    nvtxRangePopPayload(io, &end, 1);
    mark_payload(12345, "?", 1);
}

int main(void)
{
    io = nvtxDomainCreateA("io");
    ranges();
    marks();
    payloads();
    raise(SIGKILL);
}
