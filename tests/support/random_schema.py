"""Random schemas, and records of random bytes for tests/programs/record_script to submit under them."""
import json

SIZES = {"char": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "int32": 4, "uint32": 4, "int64": 8, "uint64": 8,
         "float32": 4, "float64": 8}
ODD_NAMES = ["pid", "Time", "a b", 'q"x', "x'); drop table s0; --", "日本", "a.b", "../up", "ID", "id", "select"]


def random_field(rng, name, nested, bit_fields):
    """The field, and an upper bound of its size."""
    kind = rng.choice([*SIZES, *nested])
    field = {"name": name, "type": kind}
    count = rng.choice([0, 0, 0, 1, rng.randint(2, 4)]) if kind != "char" else rng.choice([0, 5, 16, 40])
    if count:
        field["count"] = count
    if "int" in kind or kind == "char":
        field["show"] = rng.choice(["dec", "dec", "hex", "bin", "char"])
    if "int" in kind:
        naming = rng.choice(["enum", "flags", None, None, None, None])
        if naming:
            field[naming] = {"zero": 0, "one": 1, "two words": 2, "four": 4}
        elif bit_fields and not count and rng.randrange(3) == 0:
            field.update(bits=rng.randint(1, 8 * SIZES[kind]), show="dec")
    if kind in SIZES and kind != "char" and rng.randrange(6) == 0:
        field["unit"] = rng.choice(["ms", "B", "1/s"])
    return field, 7 + (count or 1) * {**SIZES, **nested}[kind]


def random_bytes(rng, size):
    pieces = [lambda: bytes(rng.randint(1, 8)), lambda: bytes([rng.randrange(8)]), lambda: rng.randbytes(4),
              lambda: b"\xff" * 8, lambda: b"word_" * rng.randint(1, 8), lambda: rng.choice('é,"= <').encode()]
    data = b""
    while len(data) < size:
        data += rng.choice(pieces)()
    return data[:size]


def random_trace(rng, struct_count, record_count, bit_fields=True):
    """A schema's text, and a script that gives object oN records of struct sN, a quarter of them too short."""
    structs, objects, script = {}, {}, []

    def add_struct(key, depth):
        nested = dict(add_struct(f"{key}n{i}", depth + 1) for i in range(rng.randint(0, 2 - depth)))
        names = rng.sample([*ODD_NAMES, *(f"f{i}" for i in range(30))], rng.randint(1, 8 if depth == 0 else 3))
        fields, sizes = zip(*(random_field(rng, name, nested, bit_fields) for name in names))
        structs[key] = {"fields": fields, "layout": rng.choice(["natural", "packed"])}
        return key, sum(sizes) + 7

    for number in range(struct_count):
        key, size = add_struct(f"s{number}", 0)
        objects[f"o{number}"] = key
        size = min(size, 1000)
        script.append(f"object o{number} {size} {record_count}")
        script += ["submit 0 " + random_bytes(rng, rng.choice([size, size, size, rng.randint(1, size // 2)])).hex()
                   for _ in range(record_count)]
    return json.dumps({"version": 1, "structs": structs, "objects": objects}, ensure_ascii=False), script
