#include "decoder/reader/torch/pickle.h"

#include <stdlib.h>

#include "decoder/support/table.h"

enum action {
    REFUSE,
    SKIP, /* Its argument. */
    STOP,
    MARK,
    PUSH_NONE,
    PUSH_BOOL,
    PUSH_UNSIGNED,
    PUSH_SIGNED,
    PUSH_LONG,
    PUSH_TEXT,
    PUSH_LIST, /* Of the top `count` values. */
    PUSH_DICT,
    ADD_TO_LIST,
    ADD_TO_DICT,
    PUT,
    GET,
};

enum {
    TO_MARK = UINT8_MAX
};

/* From Python's pickletools. `width`: of the number that follows it. */
static const struct opcode {
    const char *name;
    uint8_t action;
    uint8_t width;
    uint8_t count;
} opcodes[256] = {
    /* clang-format off */
    [0x80] = {"PROTO", SKIP, 1, 0}, [0x95] = {"FRAME", SKIP, 8, 0}, ['.'] = {"STOP", STOP, 0, 0},
    ['('] = {"MARK", MARK, 0, 0}, ['N'] = {"NONE", PUSH_NONE, 0, 0}, ['G'] = {"BINFLOAT", PUSH_NONE, 8, 0},
    [0x88] = {"NEWTRUE", PUSH_BOOL, 0, 1}, [0x89] = {"NEWFALSE", PUSH_BOOL, 0, 0},
    ['K'] = {"BININT1", PUSH_UNSIGNED, 1, 0}, ['M'] = {"BININT2", PUSH_UNSIGNED, 2, 0},
    ['J'] = {"BININT", PUSH_SIGNED, 4, 0}, [0x8a] = {"LONG1", PUSH_LONG, 1, 0},
    ['X'] = {"BINUNICODE", PUSH_TEXT, 4, 0}, [0x8c] = {"SHORT_BINUNICODE", PUSH_TEXT, 1, 0},
    [']'] = {"EMPTY_LIST", PUSH_LIST, 0, 0}, [')'] = {"EMPTY_TUPLE", PUSH_LIST, 0, 0},
    [0x85] = {"TUPLE1", PUSH_LIST, 0, 1}, [0x86] = {"TUPLE2", PUSH_LIST, 0, 2}, [0x87] = {"TUPLE3", PUSH_LIST, 0, 3},
    ['t'] = {"TUPLE", PUSH_LIST, 0, TO_MARK}, ['}'] = {"EMPTY_DICT", PUSH_DICT, 0, 0},
    ['a'] = {"APPEND", ADD_TO_LIST, 0, 1}, ['e'] = {"APPENDS", ADD_TO_LIST, 0, TO_MARK},
    ['s'] = {"SETITEM", ADD_TO_DICT, 0, 2}, ['u'] = {"SETITEMS", ADD_TO_DICT, 0, TO_MARK},
    ['q'] = {"BINPUT", PUT, 1, 0}, ['r'] = {"LONG_BINPUT", PUT, 4, 0}, [0x94] = {"MEMOIZE", PUT, 0, 0},
    ['h'] = {"BINGET", GET, 1, 0}, ['j'] = {"LONG_BINGET", GET, 4, 0},
#define REFUSED(code, word) [code] = {.name = #word}
    REFUSED('c', GLOBAL), REFUSED(0x93, STACK_GLOBAL), REFUSED('R', REDUCE), REFUSED('b', BUILD), REFUSED('i', INST),
    REFUSED('o', OBJ), REFUSED(0x81, NEWOBJ), REFUSED(0x92, NEWOBJ_EX), REFUSED('P', PERSID), REFUSED('Q', BINPERSID),
    REFUSED(0x82, EXT1), REFUSED(0x83, EXT2), REFUSED(0x84, EXT4), REFUSED('0', POP), REFUSED('1', POP_MARK),
    REFUSED('2', DUP), REFUSED('F', FLOAT), REFUSED('I', INT), REFUSED('L', LONG), REFUSED(0x8b, LONG4),
    REFUSED('S', STRING), REFUSED('T', BINSTRING), REFUSED('U', SHORT_BINSTRING), REFUSED('V', UNICODE),
    REFUSED(0x8d, BINUNICODE8), REFUSED('B', BINBYTES), REFUSED('C', SHORT_BINBYTES), REFUSED(0x8e, BINBYTES8),
    REFUSED(0x96, BYTEARRAY8), REFUSED(0x97, NEXT_BUFFER), REFUSED(0x98, READONLY_BUFFER), REFUSED('d', DICT),
    REFUSED('l', LIST), REFUSED('g', GET), REFUSED('p', PUT), REFUSED(0x8f, EMPTY_SET), REFUSED(0x90, ADDITEMS),
    REFUSED(0x91, FROZENSET),
    /* clang-format on */
};

struct machine {
    struct tree *tree;
    const uint8_t *bytes;
    size_t size;
    size_t next;
    size_t start; /* Of the opcode at hand. */
    ARRAY_OF(node_id) stack;
    ARRAY_OF(uint32_t) marks;
    struct table memo;
};

bool pickle_recognises(const void *start, size_t size)
{
    const uint8_t *bytes = start;
    return size > 2 && bytes[0] == 0x80 && bytes[1] >= 2 && bytes[1] <= 5;
}

static bool fail(struct machine *machine, const char *cause)
{
    return tree_fail(machine->tree, "at byte %zu: the opcode %s %s", machine->start,
                     opcodes[machine->bytes[machine->start]].name, cause);
}

static const uint8_t *take(struct machine *machine, uint64_t size)
{
    if (size > machine->size - machine->next) {
        tree_fail(machine->tree, "at byte %zu: it is cut off", machine->size);
        return NULL;
    }
    machine->next += size;
    return machine->bytes + machine->next - size;
}

static bool take_number(struct machine *machine, size_t width, uint64_t *number)
{
    const uint8_t *bytes = take(machine, width);
    *number = 0;
    for (size_t i = width; bytes && i-- > 0;)
        *number = *number << 8 | bytes[i];
    return bytes != NULL;
}

static int64_t with_sign(uint64_t number, size_t width)
{
    return width == 0 ? 0 : (int64_t)(number << (64 - 8 * width)) >> (64 - 8 * width);
}

static bool push_id(struct machine *machine, node_id id)
{
    return (machine->stack.count < TREE_NODES_MAX && ARRAY_PUSH(&machine->stack, id)) ||
           fail(machine, "finds no room");
}

static bool push(struct machine *machine, struct node node)
{
    node_id id;
    return tree_add(machine->tree, node, &id) && push_id(machine, id);
}

static bool push_number(struct machine *machine, int64_t number)
{
    return push(machine, (struct node){NODE_NUMBER, .number = number});
}

/* One that needs more than 64 bits is no time, size or count. */
static bool push_long(struct machine *machine, uint64_t width)
{
    uint64_t number;
    if (width > sizeof number)
        return take(machine, width) && push(machine, (struct node){0});
    return take_number(machine, width, &number) && push_number(machine, with_sign(number, width));
}

/* Moves values from the top of the stack into a new list, or into the container below them. */
static bool gather(struct machine *machine, const struct opcode *opcode)
{
    size_t first = machine->stack.count - opcode->count;
    if (opcode->count == TO_MARK && machine->marks.count > 0)
        first = machine->marks.items[--machine->marks.count];
    else if (opcode->count == TO_MARK)
        return fail(machine, "has no MARK");
    const bool is_new = opcode->action == PUSH_LIST;
    if (first > machine->stack.count || (first == 0 && !is_new))
        return fail(machine, "lacks values");
    node_id container = is_new ? 0 : machine->stack.items[first - 1];
    if (is_new && !tree_add(machine->tree, (struct node){NODE_LIST, .items = {0}}, &container))
        return false;
    const bool is_dict = opcode->action == ADD_TO_DICT;
    if (machine->tree->nodes.items[container].type != (is_dict ? NODE_DICT : NODE_LIST) ||
        (is_dict && (machine->stack.count - first) % 2 != 0))
        return fail(machine, "does not fit the values before it");
    for (size_t i = first; i < machine->stack.count; i++) {
        if (!tree_append(machine->tree, container, machine->stack.items[i]))
            return false;
    }
    machine->stack.count = first;
    return !is_new || push_id(machine, container);
}

static bool put(struct machine *machine, uint64_t key)
{
    if (machine->stack.count == 0)
        return fail(machine, "lacks values");
    node_id *id =
        table_count(&machine->memo) < TREE_NODES_MAX ? table_put(&machine->memo, &key, sizeof key) : NULL;
    if (id)
        *id = machine->stack.items[machine->stack.count - 1];
    return id || fail(machine, "finds no room");
}

static bool run(struct machine *machine, const struct opcode *opcode, uint64_t argument)
{
    const void *found;
    switch (opcode->action) {
    case MARK:
        return (machine->marks.count < TREE_NODES_MAX &&
                ARRAY_PUSH(&machine->marks, (uint32_t)machine->stack.count)) ||
               fail(machine, "finds no room");
    case PUSH_NONE:
        return push(machine, (struct node){0});
    case PUSH_BOOL:
        return push_number(machine, opcode->count);
    case PUSH_UNSIGNED:
        return push_number(machine, (int64_t)argument);
    case PUSH_SIGNED:
        return push_number(machine, with_sign(argument, opcode->width));
    case PUSH_LONG:
        return push_long(machine, argument);
    case PUSH_TEXT:
        found = take(machine, argument);
        return found && push(machine, (struct node){NODE_TEXT, .text = {found, (uint32_t)argument}});
    case PUSH_DICT:
        return push(machine, (struct node){NODE_DICT, .items = {0}});
    case PUSH_LIST:
    case ADD_TO_LIST:
    case ADD_TO_DICT:
        return gather(machine, opcode);
    case PUT:
        return put(machine, opcode->width ? argument : table_count(&machine->memo));
    case GET:
        found = table_get(&machine->memo, &argument, sizeof argument);
        return found ? push_id(machine, *(const node_id *)found) : fail(machine, "names no earlier value");
    case STOP:
        if (machine->stack.count != 1)
            return fail(machine, "does not leave one value");
        machine->tree->root = machine->stack.items[0];
        return true;
    case SKIP:
        return true;
    default:
        return opcode->name ? fail(machine, "is refused, since only plain data is read")
                            : tree_fail(machine->tree, "at byte %zu: 0x%02x is no opcode", machine->start,
                                        machine->bytes[machine->start]);
    }
}

bool pickle_read(struct tree *tree, const void *bytes, size_t size)
{
    struct machine machine = {
        .tree = tree, .bytes = bytes, .size = size, .memo = {.value_size = sizeof(node_id)}};
    bool good = true;
    while (good && tree->root == 0) {
        uint64_t code, argument;
        machine.start = machine.next;
        good = take_number(&machine, 1, &code) && take_number(&machine, opcodes[code].width, &argument) &&
               run(&machine, &opcodes[code], argument);
    }
    free(machine.stack.items);
    free(machine.marks.items);
    table_release(&machine.memo);
    return good;
}
