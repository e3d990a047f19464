#include "runtime/adapters/nccl/in_flight.h"

enum {
    SLOTS = 16384, /* docs/nccl.md states it. */
    PROBES_MAX = 64,
    SERIAL_BITS = 44,
};

/*
 * All of an operation's channel events come from its communicator's one proxy thread. While a channel runs,
 * that thread owns the slot, so only taking a slot needs an atomic exchange.
 */
union slot_state {
    struct {
        uint64_t serial : SERIAL_BITS; /* 0 once the operation has ended. */
        uint64_t has_started : 1;
        uint64_t channels_to_come : 8;
        uint64_t channels_running : 11;
    };
    uint64_t word;
};

static struct slot {
    uint64_t state;
    struct operation operation;
} slots[SLOTS];

/* Pairs with set_state: the last owner's write or reads of the operation are done. */
static bool take(struct slot *slot, union slot_state idle, union slot_state running)
{
    return __atomic_compare_exchange_n(&slot->state, &idle.word, running.word, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

/* For the slot's owner. Pairs with take, and protects the operation. */
static void set_state(struct slot *slot, union slot_state state)
{
    __atomic_store_n(&slot->state, state.word, __ATOMIC_RELEASE);
}

static union slot_state state_of(const struct slot *slot)
{
    return (union slot_state){.word = __atomic_load_n(&slot->state, __ATOMIC_RELAXED)};
}

uint64_t in_flight_add(const struct operation *operation, uint8_t channels)
{
    static uint64_t last_serial;
    for (int probe = 0; probe < PROBES_MAX; probe++) {
        const union slot_state added = {{.serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED) &
                                                   ((UINT64_C(1) << SERIAL_BITS) - 1),
                                         .channels_to_come = channels}};
        struct slot *slot = &slots[added.serial % SLOTS];
        const union slot_state state = state_of(slot);
        /* A running channel of no operation keeps others out while the slot is written. */
        if (state.channels_running == 0 && take(slot, state, (union slot_state){{.channels_running = 1}})) {
            slot->operation = *operation;
            set_state(slot, added);
            return added.serial;
        }
    }
    return 0;
}

enum channel_start in_flight_start_channel(uint64_t serial, struct operation *operation)
{
    struct slot *slot = &slots[serial % SLOTS];
    const union slot_state state = state_of(slot);
    if (serial == 0 || state.serial != serial)
        return CHANNEL_OF_NOTHING;
    union slot_state next = state;
    next.has_started = true;
    next.channels_running++;
    if (next.channels_to_come > 0)
        next.channels_to_come--;
    if (state.channels_running > 0)
        set_state(slot, next);
    else if (!take(slot, state, next))
        return CHANNEL_OF_NOTHING;
    if (state.has_started)
        return CHANNEL_FURTHER;
    *operation = slot->operation;
    return CHANNEL_FIRST;
}

bool in_flight_stop_channel(uint64_t serial, struct operation *operation)
{
    struct slot *slot = &slots[serial % SLOTS];
    union slot_state state = state_of(slot);
    if (state.serial != serial || state.channels_running == 0)
        return false;
    state.channels_running--;
    const bool has_ended = state.channels_running == 0 && state.channels_to_come == 0;
    if (has_ended) {
        *operation = slot->operation;
        state.word = 0;
    }
    set_state(slot, state);
    return has_ended;
}
