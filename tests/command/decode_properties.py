"""Random layouts, values and conditions through the library and the command.

ctypes places the fields, and Python reads the values back and evaluates the conditions.
"""
import csv
import ctypes
import io
import json
import math
import operator
import os
import random
import struct
import subprocess
import tempfile
import unittest

BUILD = os.environ["UTRACE_BUILD"]
DEC, BIN, HEX, CHAR = range(4)
TYPES = {
    0: ctypes.c_uint8, 1: ctypes.c_int8, 2: ctypes.c_uint8, 3: ctypes.c_int16, 4: ctypes.c_uint16,
    5: ctypes.c_int32, 6: ctypes.c_uint32, 7: ctypes.c_int64, 8: ctypes.c_uint64,
    32: ctypes.c_float, 33: ctypes.c_double,
}
LETTERS = b"abcXYZ019_"


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def shortest(value, is_single):
    if is_single:
        return next(text for digits in range(1, 10) if single(float(text := f"{value:.{digits}g}")) == value)
    return repr(value)


def significant(text):
    return text.lstrip("-").split("e")[0].replace(".", "").strip("0")


class Field:
    def __init__(self, rng, name, kinds=tuple(TYPES)):
        self.name, self.kind, self.mode = name, rng.choice(kinds), rng.randrange(4)
        self.count = rng.choice([None, None, 1, rng.randint(2, 9)])
        self.element = TYPES[self.kind]
        self.ctype = self.element * (self.count or 1)
        self.bits = 8 * ctypes.sizeof(self.element)

    def declaration(self):
        return f"field {self.name} {self.kind + (100 if self.count else 0)} {self.mode} {ctypes.sizeof(self.ctype)}"

    def pick(self, rng):
        if self.kind >= 32:
            return self.element(rng.choice([0.0, 1.5, rng.uniform(-1e3, 1e3), 10 ** rng.uniform(-30, 30)])).value
        if self.kind == 0 or self.mode == CHAR:
            return int.from_bytes(bytes(rng.choices(LETTERS, k=self.bits // 8)), "little")
        top = 1 << self.bits - 1
        return self.element(rng.choice([0, 1, -1, top, top - 1, rng.getrandbits(rng.randint(1, self.bits)),
                                        10 ** rng.randrange(20) - rng.randrange(2)])).value

    def as_json(self, values):
        if self.kind == 0:
            return bytes(values).decode()
        return values if self.count else values[0]

    def element_text(self, value):
        bits = value % (1 << self.bits)
        if self.mode in (HEX, BIN):
            return hex(bits) if self.mode == HEX else bin(bits)
        if self.mode == CHAR or self.kind == 0:
            return "'" + bits.to_bytes(self.bits // 8, "little").decode() + "'"
        return str(value)

    def as_text(self, values):
        if self.count and self.bits == 8 and (self.mode == CHAR or (self.kind == 0 and self.mode == DEC)):
            return '"' + bytes(values).decode() + '"'
        texts = ", ".join(map(self.element_text, values))
        return f"[{texts}]" if self.count else texts


class Layout:
    """`packing` is packed, padded, or trimmed: padded, less the padding at the end."""

    def __init__(self, fields, packing):
        self.fields, self.packing = fields, packing
        self.packed, self.padded = (
            type("Record", (ctypes.Structure,), {**extra, "_fields_": [(f.name, f.ctype) for f in fields]})
            for extra in ({"_pack_": 1}, {}))

    def record(self, values):
        ctype = self.packed if self.packing == "packed" else self.padded
        record = ctype.from_buffer_copy(b"\xa5" * ctypes.sizeof(ctype))
        for field in self.fields:
            getattr(record, field.name)[:] = values[field.name]
        last = getattr(ctype, self.fields[-1].name)
        return bytes(record)[:last.offset + last.size if self.packing == "trimmed" else None]


class Properties(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.dumps = folder.name + "/dumps"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("UTRACE_")}
        self.environment.update(UTRACE_DIR=self.dumps, UTRACE_RING_DIR=folder.name + "/rings")
        self.rng = random.Random(20260301)

    def record(self, script):
        subprocess.run([BUILD + "/tests/programs/record_script"], input="\n".join(script + ["save", ""]),
                       text=True, env=self.environment, check=True)

    def decode(self, *options):
        result = subprocess.run([BUILD + "/utrace", "decode", *options, self.dumps], capture_output=True,
                                encoding="utf-8", env=self.environment)
        complaints = [line for line in result.stderr.splitlines() if "does not fit the struct's 40" not in line]
        self.assertEqual((result.returncode, complaints), (0, []), options)
        return result.stdout

    def decode_json(self, *options):
        return [json.loads(line) for line in self.decode("--format", "json", *options).split("\n")[:-1]]

    def record_layouts(self, kinds):
        rng, script, submitted = self.rng, [], []
        for number in range(300):
            fields = [Field(rng, f"f{i}" + "_" * rng.choice([0, 0, 26, 60]), kinds) for i in range(rng.randint(1, 12))]
            script += ["struct s", *(field.declaration() for field in fields), f"object o{number} 0 8"]
            for packing in ("packed", "padded", "trimmed") * 2:
                values = {field.name: [field.pick(rng) for _ in range(field.count or 1)] for field in fields}
                script.append("submit 0 " + Layout(fields, packing).record(values).hex())
                submitted.append((fields, values))
        self.record(script)
        return submitted

    def test_json_and_csv_give_the_values_submitted(self):
        submitted = self.record_layouts(tuple(TYPES))
        records = self.decode_json()
        rows = list(csv.DictReader(io.StringIO(self.decode("--format", "csv"))))
        self.assertEqual((len(records), len(rows)), (len(submitted),) * 2)
        for (fields, values), record, row in zip(submitted, records, rows):
            self.assertEqual(list(record["fields"]), list(values))
            self.assertNotIn(None, [*row, *row.values()])
            for field in fields:
                cell = row[field.name] if field.kind == 0 else json.loads(row[field.name])
                for found in (record["fields"][field.name], cell):
                    if field.kind == 32:
                        found = list(map(single, found)) if field.count else single(found)
                    self.assertEqual(found, field.as_json(values[field.name]))

    def test_text_shows_them_in_their_mode(self):
        submitted = self.record_layouts(range(9))
        self.assertEqual([line.split(" s: ")[1] for line in self.decode().splitlines()],
                         [" ".join(f"{f.name}={f.as_text(values[f.name])}" for f in fields)
                          for fields, values in submitted])

    def test_floats_have_the_fewest_digits_that_read_back(self):
        rng = self.rng
        values = [2.0 ** power for power in range(-20, 70)] + [0.1, 0.3, 1e-4, 1e15, 1e16, 1e22, 16777217.0]
        values += [rng.choice([1, -1]) * 10 ** rng.uniform(-8, 20) for _ in range(8000)]
        values += [round(rng.uniform(0, 1000), rng.randrange(7)) for _ in range(2000)]
        self.record(["struct s", "field d 33 0 8", "field f 32 0 4", "object o 0 20000",
                     *("submit 0 " + struct.pack("df", value, value).hex() for value in values)])
        lines = self.decode().splitlines()
        self.assertEqual(len(lines), len(values))
        for value, line in zip(values, lines):
            double_text, single_text = (word[2:] for word in line.split()[-2:])
            self.assertEqual((float(double_text), single(float(single_text))), (value, single(value)))
            # Just above a power of two, a shorter form can exist that is not the nearest.
            if math.frexp(value)[0] != 0.5:
                self.assertEqual(len(significant(double_text)), len(significant(repr(value))), line)
                self.assertEqual(len(significant(single_text)), len(significant(shortest(single(value), True))), line)

    def test_any_bytes_stay_text(self):
        rng = self.rng
        pieces = [bytes([byte]) for byte in range(1, 256)] + [text.encode() for text in "é日😀\u202e\u2028\u0085"] * 9
        texts = [b"".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(1000)]
        texts += [(b"a" * length + odd.encode() + b"z")[:40] for length in range(41) for odd in '"\\<,; =\x7f\néz']
        # Short records, and whole ones with bytes after the NUL and after the field.
        records = [rng.choice([text, (text + b"\0" + b"x" * 50)[:40] + b"y" * rng.randrange(20)]) for text in texts]
        self.record(["struct s", "field t 100 3 40", "object o 64 2000",
                     *("submit 0 " + record.hex() for record in records)])
        self.assertEqual([record["fields"]["t"] for record in self.decode_json()],
                         [text.decode(errors="backslashreplace") for text in texts])
        lines = self.decode().splitlines()
        self.assertEqual([line.split(" t=", 1)[1][1:-1].encode().decode("unicode_escape").encode("latin-1")
                          for line in lines], texts)
        self.assertNotRegex("".join(lines), "[\x00-\x1f\x7f-\x9f\u2028-\u202e]")
        cells = [row["t"] for row in csv.DictReader(io.StringIO(self.decode("--format", "csv")))]
        self.assertEqual(len(cells), len(texts))
        for cell, text in zip(cells, texts):
            if text.isascii() and text.decode().isprintable():
                self.assertEqual(cell.removeprefix("'"), text.decode())
        self.assertEqual([cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@\t\r"))], [])

    def condition(self, fields, records, depth):
        """The text of a random condition, how tightly it binds, and the records that meet it."""
        rng = self.rng
        choice = rng.randrange(4) if depth > 0 else 3
        if choice < 3:
            operands = [self.condition(fields, records, depth - 1) for _ in range(1 if choice == 2 else 2)]
            texts = [text if binding >= choice else f"({text})" for text, binding, _ in operands]
            if choice == 2:
                return rng.choice(["not ", "!"]) + texts[0], 2, set(range(len(records))) - operands[0][2]
            joint = rng.choice([[" or ", "||", " OR "], [" and ", "&&"]][choice])
            return joint.join(texts), choice, [operator.or_, operator.and_][choice](operands[0][2], operands[1][2])
        field = rng.choice(fields)
        index = rng.randrange(field.count or 1)
        name = f"{field.name}[{index}]" if field.count else field.name
        column = [record[field.name][index] for record in records]
        if rng.randrange(4) == 0:
            mask = rng.getrandbits(field.bits) & rng.getrandbits(field.bits)
            return f"{name} & {mask:#x}", 3, {i for i, value in enumerate(column) if value & mask}
        symbol, holds = rng.choice([("==", operator.eq), ("!=", operator.ne), ("<", operator.lt),
                                    ("<=", operator.le), (">", operator.gt), (">=", operator.ge)])
        bound = rng.choice(column)
        return f"{name}{symbol}{bound}", 3, {i for i, value in enumerate(column) if holds(value, bound)}

    def test_conditions_select_what_python_does(self):
        rng = self.rng
        fields = [Field(rng, f"f{kind}", [kind]) for kind in range(1, 9)]
        for field in fields:
            field.mode = rng.choice([DEC, HEX])
        records = [{f.name: [f.pick(rng) for _ in range(f.count or 1)] for f in fields} for _ in range(100)]
        self.record(["struct s", *(field.declaration() for field in fields), "object o",
                     *("submit 0 " + Layout(fields, rng.choice(["packed", "padded"])).record(values).hex()
                       for values in records)])
        first = self.decode_json()[0]["seq"]
        for _ in range(100):
            text, _, expected = self.condition(fields, records, 3)
            self.assertEqual({record["seq"] - first for record in self.decode_json("--where", text)}, expected, text)


unittest.main(verbosity=2)
