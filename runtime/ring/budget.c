#include "runtime/ring/budget.h"

#include <sys/param.h>

#include "runtime/process/objects.h"

/*
 * In 64ths, so in MiB by default. Growth and objects together get 48 for promises, and 2 more for lanes that
 * came too late for one. That leaves 9 of the threads' 59 for the heads of 3,000 lanes, and 5 for 4,096
 * objects.
 */
enum {
    PROMISES_SHARE = 48,
    GROWTH_SHARE = 50,
    THREADS_SHARE = 59,
    WHOLE = 64,
    ACCOUNT_BITS = 21, /* One word holds all three, so that one swap checks and charges. */
};

static uint64_t pack(enum ut_account account, uint32_t units)
{
    return (uint64_t)units << (account * ACCOUNT_BITS);
}

static uint32_t balance(uint64_t accounts, enum ut_account account)
{
    return (accounts >> (account * ACCOUNT_BITS)) & ((1U << ACCOUNT_BITS) - 1);
}

static uint32_t left_of(const struct ut_ring *ring, uint32_t share, uint32_t used)
{
    const uint32_t limit = ring->view.geometry.unit_count * share / WHOLE;
    return limit - MIN(used, limit);
}

static uint32_t room(const struct ut_ring *ring, uint64_t accounts, enum ut_account account,
                     uint32_t growth_share)
{
    const uint32_t objects = balance(accounts, UT_ACCOUNT_OBJECTS) + ring->view.geometry.first_unit;
    const uint32_t heads = balance(accounts, UT_ACCOUNT_HEADS), growth = balance(accounts, UT_ACCOUNT_GROWTH);
    uint32_t units = left_of(ring, WHOLE, objects + heads + growth);
    if (account != UT_ACCOUNT_OBJECTS)
        units = MIN(units, left_of(ring, THREADS_SHARE, heads + growth));
    return account == UT_ACCOUNT_GROWTH ? MIN(units, left_of(ring, growth_share, objects + growth)) : units;
}

uint32_t ut_budget_balance(const struct ut_ring *ring, enum ut_account account)
{
    return balance(__atomic_load_n(&ring->accounts, __ATOMIC_RELAXED), account);
}

uint32_t ut_budget_room(const struct ut_ring *ring, enum ut_account account)
{
    return room(ring, __atomic_load_n(&ring->accounts, __ATOMIC_RELAXED), account, GROWTH_SHARE);
}

static void note_for_object(struct ut_ring *ring, uint64_t handle, uint64_t amount)
{
    if (handle == 0)
        return;
    /* Sequentially consistent, like ut_object_remove: either it refunds this, or we see the object gone. */
    __atomic_add_fetch(&ring->object_accounts[ut_handle_index(handle)], amount, __ATOMIC_SEQ_CST);
    if (!ut_object_is_live(handle))
        ut_budget_refund_object(ring, handle);
}

static uint32_t charge(struct ut_ring *ring, uint64_t handle, enum ut_account account, uint32_t units,
                       uint32_t least, uint32_t growth_share)
{
    uint64_t accounts = __atomic_load_n(&ring->accounts, __ATOMIC_RELAXED);
    uint32_t granted;
    do {
        granted = MIN(units, room(ring, accounts, account, growth_share));
        if (granted < least)
            return 0;
    } while (!__atomic_compare_exchange_n(&ring->accounts, &accounts, accounts + pack(account, granted), true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    note_for_object(ring, handle, pack(account, granted));
    return granted;
}

uint32_t ut_budget_charge(struct ut_ring *ring, uint64_t handle, enum ut_account account, uint32_t units,
                          uint32_t least)
{
    return charge(ring, handle, account, units, least, GROWTH_SHARE);
}

bool ut_budget_promise(struct ut_ring *ring, uint64_t handle, uint32_t units)
{
    return charge(ring, handle, UT_ACCOUNT_GROWTH, units, units, PROMISES_SHARE) != 0;
}

void ut_budget_overdraw(struct ut_ring *ring, uint64_t handle, uint32_t units)
{
    __atomic_add_fetch(&ring->accounts, pack(UT_ACCOUNT_GROWTH, units), __ATOMIC_RELAXED);
    note_for_object(ring, handle, pack(UT_ACCOUNT_GROWTH, units));
}

void ut_budget_refund(struct ut_ring *ring, uint64_t handle, enum ut_account account, uint32_t units)
{
    uint64_t *own = &ring->object_accounts[ut_handle_index(handle)];
    for (uint64_t held = __atomic_load_n(own, __ATOMIC_RELAXED); handle != 0;) {
        if (balance(held, account) < units) /* The object's end has refunded them. */
            return;
        if (__atomic_compare_exchange_n(own, &held, held - pack(account, units), true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
    }
    __atomic_sub_fetch(&ring->accounts, pack(account, units), __ATOMIC_RELAXED);
}

void ut_budget_refund_object(struct ut_ring *ring, uint64_t handle)
{
    /* Pairs with note_for_object. */
    const uint64_t held =
        __atomic_exchange_n(&ring->object_accounts[ut_handle_index(handle)], 0, __ATOMIC_SEQ_CST);
    __atomic_sub_fetch(&ring->accounts, held, __ATOMIC_RELAXED);
}
