/* The numbers of the perf.data format. They are spelt out because a recording may be newer than our headers.
 */
#ifndef UTRACE_READER_PERF_FORMAT_H
#define UTRACE_READER_PERF_FORMAT_H

#include <stdint.h>

#define PERF_KERNEL_NAME "[kernel.kallsyms]"

enum {
    PERF_PIPE_HEADER_SIZE = 16,
    PERF_FILE_HEADER_SIZE = 104,
    PERF_SECTION_SIZE = 16,
    PERF_ATTR_SIZE_MIN = 64,
    PERF_RECORD_HEADER_SIZE = 8,
    PERF_RECORD_SIZE_MAX = UINT16_MAX,
    PERF_BRANCH_SIZE = 24,
    PERF_FEATURES = 256,
    PERF_KNOWN_TYPES_END = 127, /* The kernel's and Linux perf's types of record lie well below. */
};

enum perf_record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_THROTTLE = 5,
    RECORD_UNTHROTTLE = 6,
    RECORD_FORK = 7,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_LOST_SAMPLES = 13,
    RECORD_KSYMBOL = 17,
    RECORD_CALLCHAIN_DEFERRED = 22,
    /* From here on the recording tool writes them, not the kernel. */
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    RECORD_SIMPLEPERF_FIRST = 32768,
    RECORD_SIMPLEPERF_KALLSYMS = 32769,
    RECORD_SIMPLEPERF_FILE = 32770,
    RECORD_SIMPLEPERF_SYMBOL = 32771,
    RECORD_SIMPLEPERF_PIECE = 32772, /* Of a record that is too long for its header. */
    RECORD_SIMPLEPERF_LAST_PIECE = 32773,
    RECORD_SIMPLEPERF_EVENT_IDS = 32774,
    RECORD_SIMPLEPERF_LAST = 32778,
    RECORD_HIPERF_RESERVED = 0x7fffffff,
};

enum perf_misc {
    MISC_MODE_MASK = 7,
    MISC_KERNEL = 1,
    MISC_USER = 2,
    MISC_FORK_SYNTHESISED = 1 << 13,
    MISC_MMAP_HAS_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_HAS_SIZE = 1 << 15,
};

enum perf_sample_field {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDR = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCH_STACK = 1 << 11,
    SAMPLE_REGS_USER = 1 << 12,
    SAMPLE_STACK_USER = 1 << 13,
    SAMPLE_IDENTIFIER = 1 << 16,
};

#define SAMPLE_HIPERF_SERVER_PIDS (UINT64_C(1) << 31)

enum perf_read_field {
    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,
};

enum perf_branch_field {
    BRANCH_CALL_STACK = 1 << 11,
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,
};

enum perf_event_type {
    EVENT_HARDWARE = 0,
    EVENT_SOFTWARE = 1,
};

enum {
    SOFTWARE_TASK_CLOCK = 1, /* It and the one before count nanoseconds. */
    SOFTWARE_DUMMY = 9,
    REGISTERS_ABI_32 = 1,
    PROTECTION_SIMPLEPERF_JIT = 0x4000,
};

/* Markers in a callchain. */
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define CONTEXT_LOWEST ((uint64_t)-4095)

enum perf_feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPUDESC = 8,
    FEATURE_CPUID = 9,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_STAT = 19,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_LINUX_END = 64, /* Linux perf has used half of those below. */
    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_VALUES = 129,
    FEATURE_SIMPLEPERF_PROTOBUF_FILES = 132,
    FEATURE_SIMPLEPERF_END = 144,
    FEATURE_HIPERF_SYMBOLS = 192,
    FEATURE_HIPERF_WORKLOAD = 193,
    FEATURE_HIPERF_TIME = 194,
    FEATURE_HIPERF_OFF_CPU = 195,
    FEATURE_HIPERF_DEVHOST = 196,
    FEATURE_HIPERF_STACK_TABLE = 197,
    FEATURE_HIPERF_END = 208,
};

#endif
