/*
 * Makes the API calls that stdin lists, one to a line. In a word, \xNN is that byte.
 *
 *   struct NAME                          starts the next buffer type's layout
 *   field NAME TYPE MODE LENGTH [OFFSET]
 *   object NAME [SIZE [COUNT]]           creates it with the layouts so far; submits go to it
 *   use NAME                             submits go to that one
 *   submit TYPE HEX | text WORD
 *   thread                               a new thread takes over
 *   sleep MILLISECONDS | save
 *
 * With an argument, it pretends to run on the host of that name.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <utrace.h>

static const char *pretended_host;
static TraceAttr attr;
static uint8_t struct_count;
static TraHandle object;

TRACE_EXPORT int uname(struct utsname *name)
{
    const int result = (int)syscall(SYS_uname, name);
    if (pretended_host)
        snprintf(name->nodename, sizeof name->nodename, "%s", pretended_host);
    return result;
}

static void require(bool condition, const char *command)
{
    if (!condition) {
        fprintf(stderr, "%s failed: %s\n", command, UtraceLastError());
        exit(EXIT_FAILURE);
    }
}

static char hex_byte(const char *digits)
{
    return (char)strtoul((const char[]){digits[0], digits[1], '\0'}, NULL, 16);
}

static char *next_word(void)
{
    static char none[1];
    char *word = strtok(NULL, " \n"), *to = word;
    if (!word)
        return none;
    for (const char *from = word; *from;) {
        const bool is_escape = strncmp(from, "\\x", 2) == 0;
        *to++ = (char)(is_escape ? hex_byte(from + 2) : *from);
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return word;
}

static unsigned long next_number(void)
{
    return strtoul(next_word(), NULL, 0);
}

static void add_field(void)
{
    TraceStructEntry *entry = attr.handle[struct_count - 1];
    const char *name = next_word();
    const uint8_t type = (uint8_t)next_number(), mode = (uint8_t)next_number();
    const uint16_t length = (uint16_t)next_number();
    const char *offset = next_word();
    if (*offset)
        UtraceStructItemSetAt(entry, name, type, mode, length, strtoul(offset, NULL, 0));
    else
        UtraceStructItemSet(entry, name, type, mode, length);
}

static void create_object(void)
{
    const char *name = next_word();
    attr.msgSize = (uint16_t)next_number();
    attr.msgNum = (uint16_t)next_number();
    object = UtraceCreateWithAttr(TRACER_TYPE_SCHEDULE, name, &attr);
    require(object > 0, "object");
    while (struct_count > 0)
        UtraceStructEntryDestroy(attr.handle[--struct_count]);
    attr = (TraceAttr){0};
}

static void submit(void)
{
    const uint8_t type = (uint8_t)next_number();
    char *bytes = next_word();
    const uint32_t size = (uint32_t)strlen(bytes) / 2;
    for (uint32_t i = 0; i < size; i++)
        bytes[i] = hex_byte(bytes + 2 * i);
    require(UtraceSubmitByType(object, type, bytes, size) == TRACE_SUCCESS, "submit");
}

static void *obey(void *unused)
{
    static char line[1 << 16];
    while (fgets(line, sizeof line, stdin)) {
        const char *command = strtok(line, " \n");
        if (!command)
            continue;
        if (strcmp(command, "struct") == 0) {
            UtraceStructSetAttr(UtraceStructEntryCreate(next_word()), struct_count++, &attr);
        } else if (strcmp(command, "field") == 0) {
            add_field();
        } else if (strcmp(command, "object") == 0) {
            create_object();
        } else if (strcmp(command, "use") == 0) {
            object = UtraceGetHandle(TRACER_TYPE_SCHEDULE, next_word());
        } else if (strcmp(command, "submit") == 0) {
            submit();
        } else if (strcmp(command, "text") == 0) {
            const char *text = next_word();
            require(UtraceSubmit(object, text, (uint32_t)strlen(text)) == TRACE_SUCCESS, command);
        } else if (strcmp(command, "thread") == 0) {
            pthread_t thread;
            require(pthread_create(&thread, NULL, obey, NULL) == 0 && pthread_join(thread, NULL) == 0,
                    command);
        } else if (strcmp(command, "sleep") == 0) {
            usleep((useconds_t)next_number() * 1000);
        } else {
            require(strcmp(command, "save") == 0 && UtraceSave(TRACER_TYPE_SCHEDULE, false) == TRACE_SUCCESS,
                    command);
        }
    }
    return unused;
}

int main(int argc, char **argv)
{
    pretended_host = argc > 1 ? argv[1] : NULL;
    obey(NULL);
    return EXIT_SUCCESS;
}
