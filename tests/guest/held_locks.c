#include "tests/guest/held_locks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>

#include "tests/guest/mark.h"

static sem_t holding;

static _Noreturn void hang(void)
{
    sem_post(&holding);
    for (;;)
        pause();
}

static int hang_in_list(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    hang();
}

static void *list_modules(void *turn)
{
    sem_wait(turn);
    dl_iterate_phdr(hang_in_list, NULL);
    return NULL;
}

static void *load_fifo(void *turn)
{
    sem_wait(turn);
    dlopen("./fifo", RTLD_NOW);
    return NULL;
}

static ssize_t hang_in_write(void *cookie, const char *bytes, size_t size)
{
    (void)cookie, (void)bytes, (void)size;
    hang();
}

/* malloc_stats prints to stderr while it holds the arena's lock. */
static void *print_statistics(void *turn)
{
    sem_wait(turn);
    flockfile(stdout);
    flockfile(stderr);
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = hang_in_write});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
    return NULL;
}

static void start(void *(*run)(void *), sem_t *turn)
{
    pthread_t thread;
    CHECK(sem_init(turn, 0, 0) == 0 && pthread_create(&thread, NULL, run, turn) == 0);
}

static void let_hang(sem_t *turn)
{
    sem_post(turn);
    sem_wait(&holding);
}

void hold_module_list(void)
{
    static sem_t turn;
    sem_init(&holding, 0, 0);
    start(list_modules, &turn);
    let_hang(&turn);
}

/* Starting a thread takes these locks too, so all start before the first hangs. */
void hold_all_locks(void)
{
    static sem_t loader, printer;
    CHECK(mkfifo("fifo", 0600) == 0);
    start(load_fifo, &loader);
    start(print_statistics, &printer);
    hold_module_list();
    sem_post(&loader);
    CHECK(open("fifo", O_WRONLY) >= 0 && unlink("fifo") == 0);
    let_hang(&printer);
}
