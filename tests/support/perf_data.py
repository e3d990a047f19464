"""Writes perf.data files for tests, in either byte order, as a file or a pipe, and with hiperf's additions."""
import struct

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES, REGS, STACK = (1 << n for n in range(14))
IDENTIFIER, SERVER_PIDS = 1 << 16, 1 << 31
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
BASIC = IP | TID | TIME | PERIOD


class Recording:
    def __init__(self, order="<", attr_size=128, long_bits=64, timed=True):
        self.order, self.attr_size, self.long_bits, self.timed = order, attr_size, long_bits, timed
        self.events, self.records, self.features = [], [], {3: self.text("elsewhere")}

    def pack(self, codes, *values):
        return struct.pack(self.order + codes, *values)

    def words(self, values):
        return self.pack(f"{len(values)}Q", *values)

    def text(self, text):
        data = (text if isinstance(text, bytes) else text.encode()) + b"\0"
        return self.pack("I", len(data)) + data

    def event(self, name, fields=BASIC, kind=0, config=0, period=0, read_format=0, branch_type=0, registers=0):
        """Its id is 100 plus its index."""
        flags = bytes([0, 0, self.timed << (2 if self.order == "<" else 5), 0, 0, 0, 0, 0])
        attr = self.pack("IIQQQQ", kind, self.attr_size, config, period, fields, read_format) + flags
        attr = (attr + bytes(24) + self.pack("QQ", branch_type, registers)).ljust(self.attr_size, b"\0")
        self.events.append((name, fields, attr[:self.attr_size]))
        return self

    def record(self, kind, body, misc=0):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body)

    def side_band(self, kind, body, time, misc=0):
        fields = self.events[0][1] if self.timed else 0
        trailer = [(TID, 0), (TIME, time), (ID, 100), (STREAM_ID, 0), (CPU, 0), (IDENTIFIER, 100)]
        padding = bytes(-len(body) % 8 if self.timed else 0)
        self.record(kind, body + padding + self.words([value for bit, value in trailer if fields & bit]), misc)

    def comm(self, pid, tid, name, time=0):
        self.side_band(3, self.pack("II", pid, tid) + self.text(name)[4:], time)

    def fork(self, pid, tid, parent, time):
        self.side_band(7, self.pack("IIIIQ", pid, parent, tid, parent, time), time)

    def mmap(self, pid, start, length, path, offset=0, time=0, mode=USER):
        self.side_band(1, self.pack("IIQQQ", pid, pid, start, length, offset) + self.text(path)[4:], time, mode)

    def sample(self, ip, period=1, pid=1, tid=None, time=1, event=0, mode=USER, chain=(), read=(), branches=(), rest=b""):
        branch_words = [word for branch in branches for word in (*branch, 0)]
        parts = [(IDENTIFIER, self.words([100 + event])), (IP, self.words([ip])), (TID, self.pack("II", pid, tid or pid)),
                 (TIME, self.words([time])), (ADDR, bytes(8)), (ID, self.words([100 + event])), (STREAM_ID, bytes(8)),
                 (CPU, bytes(8)), (PERIOD, self.words([period])), (READ, self.words(read)),
                 (CALLCHAIN, self.words([len(chain), *chain])), (RAW, self.pack("I", 4) + b"raw!"),
                 (BRANCHES, self.words([len(branches), *branch_words]))]
        self.record(9, b"".join(part for bit, part in parts if self.events[event][1] & bit) + rest, mode)

    def build_id(self, path, digits):
        body = bytes(4) + bytes.fromhex(digits).ljust(24, b"\0") + self.text(path)[4:]
        self.features[2] = self.features.get(2, b"") + self.pack("IHH", 0, USER, 8 + len(body)) + body

    def embed(self, files):
        """`files` maps a path to its symbols, each (address, size, name)."""
        self.features[192] = self.pack("I", len(files)) + b"".join(
            self.text(path) + self.pack("IQQ", 3, 0, 0) + self.text("") + self.pack("I", len(symbols)) +
            b"".join(self.pack("QI", address, size) + self.text(name) for address, size, name in symbols)
            for path, symbols in files.items())

    def all_features(self):
        names = b"".join(attr + self.pack("I", 1) + self.text(name) + self.words([100 + index])
                         for index, (name, _, attr) in enumerate(self.events))
        return sorted({12: self.pack("II", len(self.events), self.attr_size) + names, **self.features}.items())

    def file(self):
        count, data, features = len(self.events), b"".join(self.records), self.all_features()
        attrs = b"".join(attr + self.words([104 + 8 * index, 8]) for index, (_, _, attr) in enumerate(self.events))
        start = 104 + 8 * count + len(attrs)
        bits = sum(1 << bit for bit, _ in features)
        bitmap = b"".join(self.pack("I" if self.long_bits == 32 else "Q", bits >> first & 2**self.long_bits - 1)
                          for first in range(0, 256, self.long_bits))
        index, offset = b"", start + len(data) + 16 * len(features)
        for _, content in features:
            index += self.words([offset, len(content)])
            offset += len(content)
        header = self.words([0x32454C4946524550, 104, self.attr_size + 16, 104 + 8 * count, len(attrs), start, len(data), 0, 0])
        return (header + bitmap + self.words(range(100, 100 + count)) + attrs + data + index +
                b"".join(content for _, content in features))

    def pipe(self):
        records, self.records = self.records, []
        for index, (_, _, attr) in enumerate(self.events):
            self.record(64, attr + self.words([100 + index]))
        for bit, content in self.all_features():
            self.record(80, self.words([bit]) + content)
        head, self.records = self.records, records
        return self.words([0x32454C4946524550, 16]) + b"".join(head + records)

    def compress(self, piece, kind=81):
        """Wraps the records in one zstd stream of stored blocks, cut every `piece` bytes."""
        data, self.records = b"".join(self.records), []
        for at in range(0, len(data), piece):
            block = data[at:at + piece]
            stream = (b"\x28\xb5\x2f\xfd\x00\x58" if at == 0 else b"") + (len(block) << 3).to_bytes(3, "little") + block
            self.record(kind, stream if kind == 81 else self.words([len(stream)]) + stream + bytes(-len(stream) % 8))
            self.record(68, b"")
        self.features[27] = self.pack("IIIII", 0, 1, 1, 1, 4096)


def hiperf(fields=BASIC | CALLCHAIN, names=("main", "work", "leaf"), event="hw-cpu-cycles"):
    """Process 1, `app`, has /app at 0x1000, with a function every 0x100 bytes."""
    recording = Recording(timed=False).event(event, fields)
    recording.embed({"/app": [(0x100 * index, 0x100, name) for index, name in enumerate(names)]})
    recording.comm(1, 1, "app")
    recording.mmap(1, 0x1000, 0x100000, "/app")
    return recording


def stack(*functions):
    """The callchain of hiperf()'s functions with these indices, given outermost first."""
    return [IN_USER] + [0x1008 + 0x100 * index for index in reversed(functions)]
