#include "runtime/process/identity.h"

#include <elf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/process/clock.h"
#include "runtime/process/errors.h"
#include "runtime/system/format.h"

static uint64_t read_start_ticks(void)
{
    enum {
        FIELDS_AFTER_NAME = 20
    };
    char line[512];
    ut_read_file("/proc/self/stat", line, sizeof line);
    const char *field = strrchr(line, ')');
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    uint64_t ticks = 0;
    while (field && *++field >= '0' && *field <= '9')
        ticks = ticks * 10 + (uint64_t)(*field - '0');
    return ticks;
}

static void read_line(const char *path, char *text, size_t size)
{
    ut_read_file(path, text, size);
    text[strcspn(text, "\n")] = '\0';
}

void ut_identity_describe(struct ut_process *process, uint64_t ring_id)
{
    process->ring_id = ring_id;
    process->created_ns = ut_clock_ns(CLOCK_REALTIME);
    process->pid = (uint32_t)getpid();
    process->parent_pid = (uint32_t)getppid();
    process->uid = geteuid();
    process->counter_kind = (uint8_t)ut_clock.kind;
#if defined(__x86_64__)
    process->machine = EM_X86_64;
#elif defined(__aarch64__)
    process->machine = EM_AARCH64;
#endif
    struct stat status;
    if (stat("/proc/thread-self/ns/pid", &status) == 0)
        process->pid_namespace = status.st_ino;
    struct utsname system;
    if (uname(&system) == 0)
        ut_format(process->host, sizeof process->host, "%s", system.nodename);
    process->start_ticks = read_start_ticks();
    read_line("/proc/sys/kernel/random/boot_id", process->boot_id, sizeof process->boot_id);
    read_line("/proc/self/comm", process->name, sizeof process->name);
    /* /proc/self has no command once the main thread has exited. */
    const size_t length =
        ut_read_file("/proc/thread-self/cmdline", process->command, sizeof process->command);
    for (size_t i = 0; i + 1 < length; i++) {
        if (process->command[i] == '\0')
            process->command[i] = ' ';
    }
}

uint32_t ut_identity_pair(char body[UT_PAIR_SIZE_MAX], const char *key, size_t key_length, const char *value,
                          size_t value_length)
{
    if (key_length == 0 || key_length > UT_KEY_MAX || value_length > UT_VALUE_MAX)
        return 0;
    memcpy(body, key, key_length);
    body[key_length] = '\0';
    memcpy(body + key_length + 1, value, value_length);
    body[key_length + 1 + value_length] = '\0';
    return (uint32_t)(key_length + value_length + 2);
}

/* The innermost launcher first: torchrun, Open MPI, PMI, Slurm, `utrace run`. */
static const struct {
    const char *key;
    const char *variables[7];
} launcher_pairs[] = {
    {"rank", {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}},
    {"world_size", {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS"}},
    {"job",
     {"TORCHELASTIC_RUN_ID", "OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID", "PMIX_NAMESPACE", "PMI_JOBID",
      "UTRACE_JOB_FALLBACK"}},
    {"attempt", {"TORCHELASTIC_RESTART_COUNT", "SLURM_RESTART_COUNT"}},
};

static void trim(const char **text, size_t *length)
{
    for (; *length > 0 && strchr(" \t\r\n", **text); ++*text)
        --*length;
    while (*length > 0 && strchr(" \t\r\n", (*text)[*length - 1]))
        --*length;
}

static uint32_t parse_pair(char body[UT_PAIR_SIZE_MAX], const char *text, size_t length)
{
    const char *value = memchr(text, '=', length);
    if (!value)
        return 0;
    size_t key_length = (size_t)(value++ - text);
    size_t value_length = length - key_length - 1;
    trim(&text, &key_length);
    trim(&value, &value_length);
    return ut_identity_pair(body, text, key_length, value, value_length);
}

/* So that readers can put the process on the clocks of its machine. Returns 0 outside a time namespace. */
static uint32_t time_namespace_pair(char body[UT_PAIR_SIZE_MAX])
{
    static const char key[] = "time_namespace";
    char offsets[128];
    ut_read_file("/proc/self/timens_offsets", offsets, sizeof offsets);
    size_t length = 0;
    for (const char *next = offsets; *next; next++) {
        if (*next > ' ' || next[1] > ' ')
            offsets[length++] = (char)(*next > ' ' ? *next : ' ');
    }
    offsets[length] = '\0';
    return strpbrk(offsets, "123456789") ? ut_identity_pair(body, key, sizeof key - 1, offsets, length) : 0;
}

void ut_identity_from_environment(void (*add)(const void *body, uint32_t size))
{
    char body[UT_PAIR_SIZE_MAX];
    const uint32_t offsets_size = time_namespace_pair(body);
    if (offsets_size > 0)
        add(body, offsets_size);
    for (size_t i = 0; i < sizeof launcher_pairs / sizeof *launcher_pairs; i++) {
        uint32_t size = 0;
        for (const char *const *variable = launcher_pairs[i].variables; size == 0 && *variable; variable++) {
            const char *value = secure_getenv(*variable);
            /* "none" is torchrun's run id when it was given none. */
            if (value && *value && strcmp(value, "none") != 0)
                size = ut_identity_pair(body, launcher_pairs[i].key, strlen(launcher_pairs[i].key), value,
                                        strlen(value));
        }
        if (size > 0)
            add(body, size);
    }
    for (const char *text = secure_getenv("UTRACE_IDENTITY"); text && *(text += strspn(text, ", \t\r\n"));) {
        const size_t length = strcspn(text, ",");
        const uint32_t size = parse_pair(body, text, length);
        if (size > 0)
            add(body, size);
        else
            ut_log(0, "UTRACE_IDENTITY: skipped what is no KEY=VALUE of up to 63 and 1023 bytes, at '%s'",
                   text);
        text += length;
    }
}
