/* A plugin as the first release's headers compiled it. It includes none of ours, and must never be updated.
 */
#include <stdint.h>

struct entry {
    char name[32];
    void *list;
};

struct attr {
    uint8_t exit_save;
    uint16_t records;
    uint16_t size;
    struct entry *layouts[10];
    uint8_t rest[32];
};

void *UtraceStructEntryListInit(void);
void UtraceStructItemSet(struct entry *entry, const char *name, uint8_t type, uint8_t mode, uint16_t length);
void UtraceStructEntryExit(struct entry *entry);
intptr_t UtraceCreateWithAttr(int type, const char *name, const struct attr *attr);
int32_t UtraceSubmitByType(intptr_t handle, uint8_t buffer_type, const void *buffer, uint32_t size);

void plugin_record(uint64_t number)
{
    struct entry entry = {"old", UtraceStructEntryListInit()};
    UtraceStructItemSet(&entry, "number", 8, 0, sizeof number);
    const intptr_t object = UtraceCreateWithAttr(1, "plugin", &(struct attr){.layouts[9] = &entry});
    UtraceStructEntryExit(&entry);
    UtraceSubmitByType(object, 9, &number, sizeof number);
}
