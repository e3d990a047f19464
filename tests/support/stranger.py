"""A second reader of dumps and ring files, written from docs/formats.md and sharing nothing with the decoder.

It reads whole files only, and is here to keep that page complete and true.
"""
import struct
from dataclasses import dataclass, field, replace

import lz4.block
import xxhash

DUMP_MAGIC = b"\x89UTRACE\n"
RING_MAGIC = b"\x89UTRING\n"
PROCESS, ANCHORS, LANE, LANE_END, END, KEPT, LAYOUT, PAIR = 1, 4, 5, 6, 7, 13, 16, 17
CODES = {0: "c", 1: "b", 2: "B", 3: "h", 4: "H", 5: "i", 6: "I", 7: "q", 8: "Q", 32: "f", 33: "d", 48: "H"}
STRING, STRUCT = 48, 64
KIND = 23
NO_OFFSET = 0xFFFFFFFF


def text(chars):
    return chars.split(b"\0")[0].decode(errors="backslashreplace")


def round_up(value, multiple):
    return -(-value // multiple) * multiple


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size : self.at]

    def numbers(self, codes):
        return struct.unpack("<" + codes, self.take(struct.calcsize("<" + codes)))

    def text(self):
        return self.take(*self.numbers("H")).decode()


class Field:
    def __init__(self, cursor):
        self.type, self.show, self.role, self.naming, flags, self.count, self.offset = cursor.numbers("5B2I")
        self.is_array = flags & 1
        self.name, self.unit, self.enum = cursor.text(), cursor.text(), cursor.text()
        self.values = [(*cursor.numbers("Q"), cursor.text()) for _ in range(*cursor.numbers("I"))]
        self.nested = Layout(cursor) if self.type == STRUCT else None
        self.element_size = self.nested.size if self.nested else struct.calcsize(CODES[self.type])
        self.alignment = self.nested.alignment if self.nested else self.element_size
        self.bits, self.lowest_bit = cursor.numbers("2B") if flags & 4 else (0, 0)
        if self.bits:
            self.element_size = round_up(self.lowest_bit + self.bits, 8) // 8

    def named(self, number):
        bits = number % 2**64
        if self.naming == 1:
            return next((name for value, name in self.values if value == bits), number)
        names, left = [], bits
        for value, name in self.values if self.naming == 2 else ():
            if value == bits == 0 or (bits & value == value and left & value):
                names.append(name)
                left &= ~value
        return "|".join(names + ([hex(left)] if left else [])) if names else number

    def element(self, data):
        if self.nested:
            return self.nested.read(data, len(data))
        if self.bits:
            value = int.from_bytes(data, "little") >> self.lowest_bit & 2**self.bits - 1
            return self.named(value - 2**self.bits if self.type % 2 and value >> self.bits - 1 else value)
        (value,) = struct.unpack("<" + CODES[self.type], data)
        return self.named(value) if isinstance(value, int) else value

    def read(self, data):
        size = self.element_size
        if self.type == 0:
            return text(data[: self.count])
        elements = [self.element(data[i * size : (i + 1) * size]) for i in range(min(self.count, len(data) // size))]
        return elements if self.is_array else elements[0]


class Layout:
    def __init__(self, cursor):
        self.name = cursor.text()
        self.size, count = cursor.numbers("2I")
        self.fields = [Field(Cursor(cursor.take(*cursor.numbers("I")))) for _ in range(count)]
        if cursor.data[cursor.at : cursor.at + 4] == b"MORE":
            cursor.take(4)
            self.format = cursor.text()
            for _ in range(*cursor.numbers("I")):
                place, size = cursor.numbers("2I")
                self.fields.insert(place, Field(Cursor(cursor.take(size))))
        self.alignment = max((member.alignment for member in self.fields), default=1)

    def place(self, natural):
        offsets, end, size = [], 0, 0
        for member in self.fields:
            follows = round_up(end, member.alignment) if natural else end
            offsets.append(follows if member.offset == NO_OFFSET else member.offset)
            end = offsets[-1] + member.element_size * member.count
            size = max(size, end)
        return offsets, size

    def read(self, payload, length):
        packed, packed_size = self.place(natural=False)
        natural, natural_size = self.place(natural=True)
        padded_size = self.size or round_up(natural_size, self.alignment)
        offsets = natural if length != packed_size and length in (natural_size, padded_size) else packed
        values = {
            member.name: member.read(payload[offset:])
            for member, offset in zip(self.fields, offsets)
            if offset + member.element_size <= len(payload)
        }
        strings = Cursor(payload[self.size :])
        for name in (member.name for member in self.fields if member.type == STRING):
            word = values.pop(name)
            if word != 0xFFFF:
                values[name] = strings.take(word & 0x7FFF).decode() + "\u2026" * (word >> 15)
        return values


@dataclass
class Lane:
    object: str
    layout_ids: tuple
    payload_size: int
    encoding: int
    clock: int
    handle: int
    slots: dict = field(default_factory=dict)  # sequence number -> (counter, thread word, length, payload)
    keys: dict = field(default_factory=dict)  # sequence number -> the key of its kind

    def add_slot(self, sequence, cursor):
        counter, caller, word, length = cursor.numbers("2Q2I")
        self.slots[sequence] = counter, word, length, cursor.take(min(length, self.payload_size))
        if word >> 24 == 255 and caller >> 63:
            self.keys[sequence] = caller

    def joined(self, sequence):
        """The payload of the record that starts at this slot, or None if a part is missing."""
        _, _, left, payload = self.slots[sequence]
        while (self.encoding == 1 or sequence in self.keys) and left > self.payload_size:
            sequence, left = sequence + 1, left - self.payload_size
            _, word, length, part = self.slots.get(sequence, (0, 0, 0, b""))
            if not word >> 23 & 1 or length != left:
                return None
            payload += part
        return payload


class Process:
    def __init__(self, description):
        (self.pid,) = struct.unpack_from("<I", description, 40)
        self.host = text(description[96:168])
        self.catalog, self.anchors, self.lanes = {}, {}, {}

    def add_anchors(self, data):
        for number, *anchor in struct.iter_unpack("<2Q3q", data):
            if number:
                self.anchors[number] = anchor

    def add_lane(self, data):
        lane_id, handle, name, *layout_ids, _, payload_size, _, encoding, clock = struct.unpack_from("<2Q32s10I2H3B", data)
        return self.lanes.setdefault(lane_id, Lane(text(name), layout_ids, payload_size, encoding, clock, handle))

    def add_kept(self, cursor):
        handle, _, lane_id, sequence = cursor.numbers("4Q")
        like = next(lane for lane in self.lanes.values() if lane.handle == handle)
        self.lanes.setdefault(lane_id, replace(like, slots={}, keys={})).add_slot(sequence, cursor)

    def add_entry(self, kind, entry_id, body):
        if kind == ANCHORS and entry_id == 0:
            self.add_anchors(body)
        elif kind in (LANE, LANE_END):
            self.add_lane(body)
        elif kind == KEPT:
            cursor = Cursor(body)
            while cursor.at < len(body):
                self.add_kept(Cursor(cursor.take(56 + cursor.numbers("I")[0])))
        elif kind >= LAYOUT:
            self.catalog[entry_id] = kind, body

    def pairs(self):
        bodies = (body for _, (kind, body) in sorted(self.catalog.items()) if kind == PAIR)
        return dict(body.decode().split("\0")[:2] for body in bodies)

    def unix_time(self, counter):
        anchors = [anchor for _, anchor in sorted(self.anchors.items())]
        last = anchors[-1]
        if counter >= last[0]:
            base = high = last
            low = next((anchor for anchor in reversed(anchors) if last[1] - anchor[1] >= 10**9), anchors[0])
        elif counter < anchors[0][0]:
            base, low, high = anchors[0], anchors[0], last
        else:
            base, high = next(pair for pair in zip(anchors, anchors[1:]) if pair[1][0] > counter)
            low = base
        rate = 2**40 if low is high else (high[1] - low[1]) * 2**40 // (high[0] - low[0])
        offsets = [real - boot for _, boot, _, real in anchors]
        offset = next(offset for offset in offsets if abs(offset - offsets[-1]) <= 10_000)
        return base[1] + (counter - base[0]) * rate // 2**40 + offset

    def records(self):
        kinds = {struct.unpack_from("<Q", body)[0]: body[16:] for kind, body in self.catalog.values() if kind == KIND}
        for lane_id, lane in self.lanes.items():
            time = 0
            for sequence, (counter, word, length, _) in sorted(lane.slots.items()):
                payload = None if lane.clock or word >> 23 & 1 else lane.joined(sequence)
                if payload is None:
                    continue
                time = max(time, self.unix_time(counter))
                record = dict(time_ns=time, host=self.host, pid=self.pid, tid=word & 0x7FFFFF, object=lane.object)
                record.update(lane=lane_id, seq=sequence, raw="0x" + payload.hex())
                if "rank" in self.pairs():
                    record["rank"] = int(self.pairs()["rank"])
                if length > len(payload):
                    record["cut_from"] = length
                if sequence in lane.keys:
                    layout = Layout(Cursor(kinds[lane.keys[sequence]]))
                    values = layout.read(payload, length)
                    record.update(dict(struct=layout.name, fields=values) if layout.name else dict(buffer_type=0))
                elif lane.encoding == 0 and lane.layout_ids[word >> 24]:
                    layout = Layout(Cursor(self.catalog[lane.layout_ids[word >> 24]][1]))
                    record.update(struct=layout.name, fields=layout.read(payload, length))
                elif lane.encoding == 0:
                    record["buffer_type"] = word >> 24
                yield record


def entries(data):
    cursor = Cursor(data)
    while cursor.at < len(data):
        size, kind, entry_id = cursor.numbers("3I")
        yield kind, entry_id, cursor.take(round_up(size, 4))[:size]


@dataclass
class Block:
    kind: int
    index: int
    dump_id: int
    lane_id: int
    first: int
    count: int
    content: bytes
    start: int = 0
    end: int = 0


def blocks(data):
    cursor = Cursor(data)
    while cursor.at < len(data):
        start, header = cursor.at, cursor.take(64)
        magic, version, kind, index, dump_id, size, stored_size, *records, _, checksum, header_checksum = struct.unpack(
            "<8s2HIQ2I2Q4I", header
        )
        assert (magic, version, header_checksum) == (DUMP_MAGIC, 1, xxhash.xxh32_intdigest(header[:60]))
        stored = cursor.take(stored_size)
        assert checksum == xxhash.xxh32_intdigest(stored) and size <= 262144
        yield Block(kind, index, dump_id, *records, lz4.block.decompress(stored, size), start, cursor.at)


def read_dumps(data, processes):
    index = 0
    for block in blocks(data):
        assert block.index == index
        index += 1
        for kind, entry_id, body in entries(block.content) if block.kind == 1 else ():
            if kind == PROCESS:
                process = processes.setdefault(body[:8], Process(body))
            elif kind == END:
                index = 0
            else:
                process.add_entry(kind, entry_id, body)
        if block.kind == 2:
            cursor = Cursor(block.content)
            for sequence in range(block.first, block.first + block.count):
                process.lanes[block.lane_id].add_slot(sequence, cursor)
            assert cursor.at == len(block.content)
    assert index == 0


def extents(data):
    """The kind, offset and size of each extent that the ring file holds."""
    unit_size, unit_count, first_unit, table = struct.unpack_from("<4I", data, 12)
    for unit in range(first_unit, unit_count):
        (word,) = struct.unpack_from("<I", data, table + 4 * unit)
        if word and not word & 0x100:
            yield word & 0xFF, unit * unit_size, (word >> 16) * unit_size


def lane_slots(data, start):
    """The bytes of each slot of the lane at that offset: those of its head, then those of its segments."""
    (unit_size,) = struct.unpack_from("<I", data, 12)
    count, size = struct.unpack_from("<2I", data, start + 120)
    total, unit = struct.unpack_from("<I12xI", data, start + 160)
    offsets = [start + 256 + index * size for index in range(count)]
    while len(offsets) < total:
        first, count, _, following = struct.unpack_from("<4I", data, unit * unit_size + 12)
        assert first == len(offsets)
        offsets += [unit * unit_size + 64 + index * size for index in range(count)]
        unit = following
    return [data[offset : offset + size] for offset in offsets]


def read_ring(data, processes):
    description = data[64:1088]
    assert struct.unpack_from("<I", data, 8) in ((1,), (2,))
    assert struct.unpack_from("<I", data, 40) == (xxhash.xxh32_intdigest(description),)
    process = processes.setdefault(description[:8], Process(description))
    process.add_anchors(data[3264 : 3264 + 322 * 40])
    for kind, start, size in extents(data):
        extent = data[start : start + size]
        if kind == 3:
            for entry in entries(extent[8 : 8 + struct.unpack_from("<I", extent)[0]]):
                process.add_entry(*entry)
        elif kind in (4, 5):
            lane = process.add_lane(extent)
            slots = lane_slots(data, start)
            _, shift, oldest, claimed = struct.unpack_from("<2IQ16xQ", extent, 160)
            for sequence in range(max(oldest, claimed - len(slots)), claimed):
                cursor = Cursor(slots[(sequence + shift) % len(slots)])
                if cursor.numbers("Q") == (2 * sequence + 2,):
                    lane.add_slot(sequence, cursor)
    for start, size in ((start, size) for kind, start, size in extents(data) if kind == 7):
        (cell_size,) = struct.unpack_from("<I", data, start)
        for cell in range(start + 64, start + size - cell_size + 1, cell_size):
            if data[cell] % 2 == 1:
                process.add_kept(Cursor(data[cell + 8 : cell + cell_size]))


def read(*files):
    """The records of files given by content, with the keys of `utrace decode --format json --raw`."""
    processes = {}
    for data in files:
        (read_ring if data.startswith(RING_MAGIC) else read_dumps)(data, processes)
    return [record for process in processes.values() for record in process.records()]
