#include "decoder/reader/input/stores.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "decoder/support/array.h"

enum {
    OPEN_FILES_MAX = 64
};

struct store {
    char *name;
    uint64_t size;
    bool spooled;
    uint64_t spool_offset;
    int fd; /* -1 while closed. */
};

struct stores {
    struct diag *diag;
    ARRAY_OF(struct store) all;
    pthread_rwlock_t lock;         /* Keeps a descriptor from being closed while another thread reads it. */
    uint32_t open[OPEN_FILES_MAX]; /* Numbers of the stores with a descriptor. */
    size_t open_count;
    size_t next_to_close;
    int spool_fd;
    uint64_t spool_size;
    char spool_path[32];
};

struct stores *stores_create(struct diag *diag)
{
    struct stores *stores = calloc(1, sizeof *stores);
    if (stores) {
        stores->diag = diag;
        stores->spool_fd = -1;
    } else {
        diag_no_memory(diag);
    }
    return stores;
}

static void close_one(struct stores *stores)
{
    uint32_t *victim = &stores->open[stores->next_to_close++ % stores->open_count];
    close(stores->all.items[*victim].fd);
    stores->all.items[*victim].fd = -1;
    *victim = stores->open[--stores->open_count];
}

void stores_free(struct stores *stores)
{
    if (!stores)
        return;
    while (stores->open_count > 0)
        close_one(stores);
    if (stores->spool_fd >= 0)
        close(stores->spool_fd);
    for (size_t i = 0; i < stores->all.count; i++)
        free(stores->all.items[i].name);
    free(stores->all.items);
    free(stores);
}

static uint32_t add(struct stores *stores, const char *name, struct store store)
{
    store.name = strdup(name);
    store.fd = -1;
    if (store.name && ARRAY_PUSH(&stores->all, store))
        return (uint32_t)stores->all.count - 1;
    free(store.name);
    diag_no_memory(stores->diag);
    return STORE_NONE;
}

uint32_t stores_add_file(struct stores *stores, const char *path, uint64_t size)
{
    return add(stores, path, (struct store){.size = size});
}

static const char *spool_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

uint64_t stores_spool_room(void)
{
    struct statvfs space;
    return statvfs(spool_folder(), &space) == 0 ? (uint64_t)space.f_bavail * space.f_frsize : 0;
}

static bool spool_failed(const struct stores *stores, const char *name)
{
    return diag_error(stores->diag,
                      "%s: cannot keep a temporary copy in %s: %s (TMPDIR names another folder)", name,
                      spool_folder(), strerror(errno));
}

uint32_t stores_add_spooled(struct stores *stores, const char *name)
{
    if (stores->spool_fd < 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/utrace.XXXXXX", spool_folder());
        stores->spool_fd = mkostemp(path, O_CLOEXEC);
        if (stores->spool_fd < 0) {
            spool_failed(stores, name);
            return STORE_NONE;
        }
        unlink(path);
        snprintf(stores->spool_path, sizeof stores->spool_path, "/dev/fd/%d", stores->spool_fd);
    }
    return add(stores, name, (struct store){.spooled = true, .spool_offset = stores->spool_size});
}

bool stores_append(struct stores *stores, const void *bytes, size_t size)
{
    struct store *store = &stores->all.items[stores->all.count - 1];
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(stores->spool_fd, (const char *)bytes + done, size - done);
        if (written < 0)
            return spool_failed(stores, store->name);
        done += (size_t)written;
        store->size += (size_t)written;
        stores->spool_size += (size_t)written;
    }
    return true;
}

const char *stores_spool_path(const struct stores *stores)
{
    return stores->spool_path;
}

const char *stores_name(const struct stores *stores, uint32_t store)
{
    return stores->all.items[store].name;
}

uint64_t stores_size(const struct stores *stores, uint32_t store)
{
    return stores->all.items[store].size;
}

static bool open_store(struct stores *stores, uint32_t number)
{
    if (stores->open_count == OPEN_FILES_MAX)
        close_one(stores);
    struct store *store = &stores->all.items[number];
    store->fd = open(store->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (store->fd < 0 && errno == EMFILE) {
        while (stores->open_count > 0)
            close_one(stores);
        store->fd = open(store->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    if (store->fd >= 0)
        stores->open[stores->open_count++] = number;
    return store->fd >= 0;
}

static ssize_t read_at(int fd, uint64_t offset, char *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const ssize_t got = pread(fd, bytes + done, size - done, (off_t)(offset + done));
        if (got <= 0)
            return got < 0 ? -1 : (ssize_t)done;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

ssize_t stores_read(struct stores *stores, uint32_t store, uint64_t offset, void *bytes, size_t size)
{
    const struct store *file = &stores->all.items[store];
    if (offset >= file->size)
        return 0;
    if (size > file->size - offset)
        size = file->size - offset;
    if (file->spooled)
        return read_at(stores->spool_fd, file->spool_offset + offset, bytes, size);
    pthread_rwlock_rdlock(&stores->lock);
    if (file->fd < 0) {
        pthread_rwlock_unlock(&stores->lock);
        pthread_rwlock_wrlock(&stores->lock);
    }
    const ssize_t got =
        file->fd >= 0 || open_store(stores, store) ? read_at(file->fd, offset, bytes, size) : -1;
    pthread_rwlock_unlock(&stores->lock);
    return got;
}
