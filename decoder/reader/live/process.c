#include "decoder/reader/live/process.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    PROC_PATH_SIZE = 64,
    MAPS_PATIENCE_SECONDS = 1,
};

uint64_t process_pid_namespace(pid_t task)
{
    char path[PROC_PATH_SIZE] = "/proc/self/ns/pid";
    if (task != 0)
        snprintf(path, sizeof path, "/proc/%d/ns/pid", task);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static const char *value_of(const char *line, const char *key)
{
    return strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : NULL;
}

/* False if it is dead, or its status cannot be read. */
static bool inspect_task(struct process *process, pid_t task)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/status", task);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char state = 'X';
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        const char *value;
        if ((value = value_of(line, "State:\t"))) {
            state = *value;
        } else if ((value = value_of(line, "Tgid:\t"))) {
            process->pid = (pid_t)strtol(value, NULL, 10);
            process->own_pid = (uint32_t)process->pid;
        } else if (value_of(line, "NStgid:\t")) {
            process->own_pid = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
            break;
        }
    }
    free(line);
    fclose(file);
    if (state == 'Z' || state == 'X')
        return false;
    process->task = task;
    process->is_stopped = state == 'T' || state == 't';
    process->pid_namespace = process_pid_namespace(task);
    return true;
}

bool process_inspect(struct process *process, pid_t id)
{
    *process = (struct process){0};
    if (inspect_task(process, id))
        return true;
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", id);
    DIR *tasks = opendir(path);
    if (!tasks)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(tasks));) {
        const pid_t task = (pid_t)strtol(entry->d_name, NULL, 10);
        found = task > 0 && inspect_task(process, task);
    }
    closedir(tasks);
    return found;
}

/* The reference to the ring of that name, made if need be. Null if it is no ring's name, and on `*error`. */
static struct ring_reference *refer_to(struct table *references, const char *name, int *error)
{
    uint64_t ring_id;
    const enum ring_name_kind kind = ring_name_parse(name, &ring_id);
    if (kind == RING_NAME_NONE)
        return NULL;
    struct ring_reference *reference = table_put(references, &ring_id, sizeof ring_id);
    if (!reference) {
        *error = ENOMEM;
    } else if (reference->kind == RING_NAME_NONE) {
        *reference = (struct ring_reference){.ring_id = ring_id, .kind = kind, .fd = -1};
        snprintf(reference->name, sizeof reference->name, "%s", name);
    }
    return reference;
}

struct maps_reading {
    pid_t task;
    struct table references;
    int error;
    bool is_left; /* By the reader or by the one who waits. The second to leave cleans up. */
};

static bool leave_second(struct maps_reading *reading)
{
    /* Pairs with the other thread's call: whoever comes second sees all that the first wrote. */
    return __atomic_exchange_n(&reading->is_left, true, __ATOMIC_ACQ_REL);
}

static void read_maps(struct maps_reading *reading)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/maps", reading->task);
    FILE *file = fopen(path, "re");
    reading->error = file ? 0 : errno;
    char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        /* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
        line[strcspn(line, "\n")] = '\0';
        const char *name = strchr(line, '/');
        struct ring_reference *reference =
            name && strstr(line, " rw-s ") ? refer_to(&reading->references, name, &reading->error) : NULL;
        if (reference && reference->end == 0) {
            char *dash;
            reference->start = strtoull(line, &dash, 16);
            reference->end = strtoull(dash + 1, NULL, 16);
        }
    }
    free(line);
    if (file)
        fclose(file);
}

static void *run_reader(void *argument)
{
    struct maps_reading *reading = argument;
    read_maps(reading);
    if (leave_second(reading)) {
        table_release(&reading->references);
        free(reading);
    }
    return NULL;
}

/*
 * Reading a process's maps takes its mmap lock, and a thread that hangs in a driver may hold that for ever.
 * The wait ends only with our process, so it is left to a thread.
 */
static int find_mappings(struct process *process, struct table *references)
{
    struct maps_reading *reading = calloc(1, sizeof *reading);
    if (!reading)
        return ENOMEM;
    *reading = (struct maps_reading){.task = process->task, .references = *references};
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += MAPS_PATIENCE_SECONDS;
    pthread_t reader;
    if (pthread_create(&reader, NULL, run_reader, reading) != 0) {
        read_maps(reading); /* A container at its limit of tasks. */
    } else if (pthread_timedjoin_np(reader, NULL, &deadline) != 0) {
        pthread_detach(reader);
        process->maps_hang = !leave_second(reading);
        if (process->maps_hang)
            return 0;
    }
    *references = reading->references;
    const int error = reading->error;
    free(reading);
    return error;
}

static int find_descriptors(const struct process *process, struct table *references)
{
    char path[PROC_PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/fd", process->task);
    DIR *descriptors = opendir(path);
    if (!descriptors)
        return errno;
    int error = 0;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char name[PATH_MAX];
        const ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, name, sizeof name - 1);
        name[length > 0 ? length : 0] = '\0';
        struct ring_reference *reference = refer_to(references, name, &error);
        if (reference && reference->fd < 0)
            reference->fd = (int)strtol(entry->d_name, NULL, 10);
    }
    closedir(descriptors);
    return error;
}

int process_find_rings(struct process *process, struct table *references)
{
    *references = (struct table){.value_size = sizeof(struct ring_reference)};
    const int error = find_mappings(process, references);
    if (error != 0 || (table_count(references) == 0 && !process->maps_hang))
        return error;
    return find_descriptors(process, references);
}
