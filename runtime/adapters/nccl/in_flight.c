#include "runtime/adapters/nccl/in_flight.h"

enum {
    SLOTS = 16384, /* docs/nccl.md states it. */
    PROBES_MAX = 64,
    TAKEN = 1,
};

/*
 * A slot is taken by the launching thread while it writes the operation, and by the proxy thread while a
 * channel runs. All of an operation's channel events come from its communicator's one proxy thread.
 */
static struct slot {
    uint64_t state; /* The serial number, or 0 once the operation has ended, then the bit TAKEN. */
    struct operation operation;
    bool has_started;
    uint8_t channels_to_come;
    uint16_t channels_running;
} slots[SLOTS];

static uint64_t state_of(const struct slot *slot)
{
    return __atomic_load_n(&slot->state, __ATOMIC_RELAXED);
}

/* Pairs with put_back, and protects the slot's other members. */
static bool take(struct slot *slot, uint64_t holds, uint64_t serial)
{
    uint64_t idle = holds << 1;
    return __atomic_compare_exchange_n(&slot->state, &idle, serial << 1 | TAKEN, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

/* Pairs with take. */
static void put_back(struct slot *slot, uint64_t serial)
{
    __atomic_store_n(&slot->state, serial << 1, __ATOMIC_RELEASE);
}

uint64_t in_flight_add(const struct operation *operation, uint8_t channels)
{
    static uint64_t last_serial;
    for (int probe = 0; probe < PROBES_MAX; probe++) {
        const uint64_t serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
        struct slot *slot = &slots[serial % SLOTS];
        if (take(slot, state_of(slot) >> 1, serial)) {
            slot->operation = *operation;
            slot->has_started = false;
            slot->channels_to_come = channels;
            put_back(slot, serial);
            return serial;
        }
    }
    return 0;
}

enum channel_start in_flight_start_channel(uint64_t serial, struct operation *operation)
{
    struct slot *slot = &slots[serial % SLOTS];
    if (serial == 0 || (state_of(slot) != (serial << 1 | TAKEN) && !take(slot, serial, serial)))
        return CHANNEL_OF_NOTHING;
    slot->channels_running++;
    if (slot->channels_to_come > 0)
        slot->channels_to_come--;
    if (slot->has_started)
        return CHANNEL_FURTHER;
    slot->has_started = true;
    *operation = slot->operation;
    return CHANNEL_FIRST;
}

bool in_flight_stop_channel(uint64_t serial, struct operation *operation)
{
    struct slot *slot = &slots[serial % SLOTS];
    if (state_of(slot) != (serial << 1 | TAKEN) || --slot->channels_running > 0)
        return false;
    const bool has_ended = slot->channels_to_come == 0;
    *operation = slot->operation;
    put_back(slot, has_ended ? 0 : serial);
    return has_ended;
}
