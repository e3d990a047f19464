"""Run by damage.sh, in an empty folder. The inputs are made from the samples, by docs/formats.md."""
import gzip
import json
import lzma
import os
import resource
import struct
import subprocess
import unittest
from dataclasses import replace
from pathlib import Path

import stranger
from dump_editing import encode, entry, patched, with_entries

FORMATS = Path(os.environ["UTRACE_SRC"]) / "tests/formats"
DUMP, OTHER, RING = ((FORMATS / name).read_bytes() for name in ("dump-1.utrace", "pack-1.utrace", "ring-1.ring"))
BLOCKS = list(stranger.blocks(DUMP))
WHOLE = [json.loads(line) for line in (FORMATS / "sample-1.jsonl").read_text().splitlines()]
WRAPPED = 4  # The lane of thread 7 that holds steps 970 to 999.
WRAPPED_BLOCK = next(block for block in BLOCKS if block.lane_id == WRAPPED)
WRAPPED_EXTENT = next(
    start for kind, start, _ in stranger.extents(RING) if kind == 4 and RING[start] == WRAPPED
)
SLOT_SIZE = 128
RING_NAME = "sample-7-0123456789abcdef.ring"
NO_COMPLAINT = r"\A(utrace: warning: no binary for .*\n)*\Z"
COMMANDS = (
    ["decode"],
    ["info"],
    ["convert", "-o", "-", "-i"],
    ["convert", "--to", "perfetto", "-o", "-", "-i"],
    ["report", "-i"],
    ["diagnose"],
    ["explain"],
    ["pack", "-o", "-"],
)


def entries_block(content):
    return replace(BLOCKS[0], content=content)


def with_lane_byte(lane_id, offset, value):
    def change(kind, body):
        is_it = kind in (stranger.LANE, stranger.LANE_END) and body[0] == lane_id
        return patched(body, offset, "B", value) if is_it else body

    return encode(with_entries(BLOCKS, change))


def flipped(data, offset):
    return patched(data, offset, "B", data[offset] ^ 0x10)


def slot(step):
    return WRAPPED_EXTENT + 256 + step % 30 * SLOT_SIZE


def without(lane, steps=range(1000)):
    return [record for record in WHOLE if record["lane"] != lane or record["seq"] not in steps]


def utrace(*arguments, **options):
    """Without the warning of the sample's one short record, which is no damage."""
    done = subprocess.run(["utrace", *arguments], capture_output=True, **options)
    said = [line for line in done.stderr.decode().splitlines(keepends=True) if "a record of 27 bytes does not fit" not in line]
    return done.returncode, done.stdout, "".join(said)


def records(output):
    """Without the thread's name, which the sample's listing lacks."""
    return [{key: value for key, value in json.loads(line).items() if key != "thread"} for line in output.splitlines()]


class Case(unittest.TestCase):
    maxDiff = None

    def decode(self, data, status, *messages, **options):
        """Expects one line on stderr for each of the messages."""
        Path("input").write_bytes(data)
        result, output, said = utrace("decode", "--format", "json", "input", **options)
        self.assertEqual((result, len(said.splitlines())), (status, len(messages)), said)
        for line, message in zip(said.splitlines(), messages):
            self.assertRegex(line, "^utrace: " + message)
        return records(output)

    def check_commands(self, path, status, message, piped=None):
        for command in COMMANDS:
            with self.subTest(command=command, path=path):
                result, output, said = utrace(*command, path, input=piped)
                self.assertEqual(result, status, said)
                self.assertRegex(said, message)
                self.assertEqual(bool(output), status != 1)

    def check_file(self, data, status, message):
        Path("input").write_bytes(data)
        self.check_commands("input", status, "input: " + message)
        self.check_commands("-", status, "stdin: " + message, data)
        Path("packed").write_bytes(gzip.compress(data, 1))
        self.check_commands("packed", status, "packed: " + message)


class Dumps(Case):
    def test_cut(self):
        data = DUMP[: WRAPPED_BLOCK.end - 5]
        messages = f"input: offset {WRAPPED_BLOCK.start}: a block is cut short", "input: .* the dump is cut off"
        self.assertEqual(self.decode(data, 3, *messages), [record for record in WHOLE if record["lane"] < WRAPPED])
        self.check_file(data, 3, r"offset \d+: the dump is cut off")

    def test_cut_in_the_first_block(self):
        self.decode(b"", 1, "input: it is empty", "found nothing readable")
        self.decode(DUMP[:5], 1, "input: it is cut off within its first bytes", "found nothing readable")
        self.check_file(DUMP[:200], 1, "offset 0: a block is cut short")

    def test_damaged_records(self):
        data = flipped(DUMP, WRAPPED_BLOCK.end - 5)
        message = rf"offset {WRAPPED_BLOCK.start}: a block of 30 records of 'steps' \(thread 7\) is lost: its checksum"
        self.assertEqual(self.decode(data, 3, "input: " + message), without(WRAPPED))
        # Not in the lane above, which a diagnosis has no need to read.
        block = next(block for block in BLOCKS if block.lane_id == 2)
        self.check_file(flipped(DUMP, block.end - 5), 3, r"offset \d+: a block of 3 records of 'queue'")

    def test_damaged_header(self):
        data = flipped(DUMP, WRAPPED_BLOCK.start + 40)
        skipped = f"input: offset {WRAPPED_BLOCK.start}: skipped {WRAPPED_BLOCK.end - WRAPPED_BLOCK.start} bytes"
        lost = r"input: 30 records of 'steps' \(thread 7\) are lost"
        self.assertEqual(self.decode(data, 3, skipped, lost), without(WRAPPED))

    def test_damaged_magic(self):
        self.assertEqual(self.decode(flipped(DUMP, 0), 3, "input: offset 0: skipped"), WHOLE)
        self.check_file(flipped(DUMP, 0), 3, "offset 0: skipped")

    def test_zeros(self):
        for size in 1, 4096, 1 << 20:
            for at in 0, WRAPPED_BLOCK.start, len(DUMP):
                data = DUMP[:at] + bytes(size) + DUMP[at:]
                self.assertEqual(self.decode(data, 3, f"input: offset {at}: skipped {size} bytes of zeros$"), WHOLE)
        self.check_file(DUMP + bytes(512), 3, r"offset \d+: skipped 512 bytes of zeros")
        self.check_file(bytes(200_000) + DUMP, 3, "offset 0: skipped 200000 bytes of zeros")
        status, output, _ = utrace("decode", "--format", "json", "-", input=bytes(1 << 20) + DUMP)
        self.assertEqual((status, records(output)), (3, WHOLE))
        self.check_file(bytes(1 << 20) + DUMP, 3, "offset 0: skipped 1048576 bytes of zeros")
        self.check_file(bytes(1 << 20), 1, "")
        self.check_commands("/dev/zero", 1, "/dev/zero: ")

    def test_the_name_vouches_for_a_long_damaged_start(self):
        Path("long.utrace").write_bytes(b"?" * (1 << 20) + DUMP)
        self.check_commands("long.utrace", 3, "long.utrace: offset 0: skipped 1048576 bytes")

    def test_cut_dump_before_another(self):
        Path("cut").write_bytes(DUMP[: WRAPPED_BLOCK.end - 5])
        Path("other").write_bytes(OTHER)
        apart = utrace("decode", "cut", "other")
        joined = utrace("decode", "-", input=DUMP[: WRAPPED_BLOCK.end - 5] + OTHER)
        self.assertEqual((apart[0], joined[:2]), (3, apart[:2]))
        self.assertEqual(joined[2], apart[2].replace("cut:", "stdin:"))

    def test_a_whole_copy_makes_up_for_a_damaged_one(self):
        data = flipped(DUMP, WRAPPED_BLOCK.end - 5) + DUMP
        self.assertEqual(self.decode(data, 3, "input: .* a block of 30 records"), WHOLE)

    def test_a_pack_keeps_what_was_saved_and_what_was_lost(self):
        for data in DUMP[:-5], flipped(DUMP, 100), DUMP[: WRAPPED_BLOCK.end - 5] + OTHER:
            status, pack, _ = utrace("pack", "-o", "-", "-", input=data)
            self.assertEqual(status, 3)
            self.assertEqual(utrace("decode", "-", input=pack)[:2], (3, utrace("decode", "-", input=data)[1]))

    def test_missing_layout(self):
        data = encode(with_entries(BLOCKS, lambda kind, body: None if body.startswith(b"\6\0padded") else body))
        decoded = self.decode(data, 3, "input: a layout of 'types' is missing; its records are shown as bytes")
        self.assertEqual([record["text"] for record in decoded if record.get("buffer_type") == 3][-1], "0x010200000003")
        self.assertEqual(len(decoded), len(WHOLE))

    def test_a_malformed_entry_spares_its_neighbours(self):
        blocks = with_entries(BLOCKS, lambda kind, body: body[:8] if kind == 3 else body)
        message = "input: .* a block of descriptions has a malformed entry"
        self.assertEqual(self.decode(encode(blocks), 3, message, message), WHOLE)


class LaterReleases(Case):
    def test_unknown_block(self):
        unknown = replace(BLOCKS[0], kind=9, first=2**64 - 1, count=2**32 - 1)
        data = encode([BLOCKS[0], unknown, *BLOCKS[1:-1], unknown, BLOCKS[-1]])
        self.assertEqual(self.decode(data, 0, "warning: input: skipped a block of kind 9"), WHOLE)
        self.check_file(data, 0, "skipped a block of kind 9")

    def test_unknown_entries(self):
        first = entries_block(entry(12, 0, b"new") + entry(40, 999, b"") + BLOCKS[0].content)
        self.assertEqual(self.decode(encode([first, *BLOCKS[1:]]), 0, "warning: input: skipped an entry of kind 12"), WHOLE)

    def test_longer_entries(self):
        blocks = with_entries(BLOCKS, lambda kind, body: body if kind in (stranger.ANCHORS, 18) else body + b"later")
        self.assertEqual(self.decode(encode(blocks), 0), WHOLE)

    def test_device_clock(self):
        anchors = entry(stranger.ANCHORS, 1, struct.pack("<2Q3q", 99, 5, 5, 5, 5))
        self.assertEqual(self.decode(encode([BLOCKS[0], entries_block(anchors), *BLOCKS[1:]]), 0), WHOLE)
        self.assertEqual(self.decode(with_lane_byte(1, 94, 1), 0), WHOLE)
        message = "skipped 30 records of 'steps', whose clock or encoding needs a newer utrace"
        for offset in 93, 94:
            self.assertEqual(self.decode(with_lane_byte(WRAPPED, offset, 2), 3, "input: " + message), without(WRAPPED))
        self.check_file(with_lane_byte(WRAPPED, 94, 1), 3, message)

    def test_newer_dump(self):
        message = "offset 0: a dump of the newer format version 2; this utrace reads version 1"
        self.assertEqual(self.decode(encode(BLOCKS, version=2) + DUMP, 3, "input: " + message), WHOLE)
        self.check_file(encode(BLOCKS, version=2), 1, message)

    def test_newer_ring(self):
        self.check_file(patched(RING, 8, "I", 3), 1, "a ring file of a newer format version")


class Counters(Case):
    def decode_with_counters(self, steps, change):
        data = RING
        for step in steps:
            data = patched(data, slot(step) + 8, "Q", change(*struct.unpack_from("<Q", data, slot(step) + 8)))
        decoded = self.decode(data, 0, "warning: input: the counter of pid 7 went back")
        lane = [record for record in decoded if record["lane"] == WRAPPED]
        self.assertEqual([record["seq"] for record in lane], list(range(970, 1000)))
        self.assertEqual([record["time_ns"] for record in decoded], sorted(record["time_ns"] for record in decoded))
        self.assertEqual([record for record in decoded if record not in WHOLE], [lane[step - 970] for step in steps])
        return {record["seq"]: record["time_ns"] for record in lane}

    def test_back_to_zero(self):
        times = self.decode_with_counters(range(990, 1000), lambda counter: counter % 1000)
        self.assertEqual(times[999], times[989])

    def test_a_whole_lane_from_before_the_ring(self):
        self.decode_with_counters(range(970, 1000), lambda counter: counter - 2**34)

    def test_one_far_ahead_does_not_drag_the_rest(self):
        times = self.decode_with_counters([980], lambda counter: counter + 2**50)
        self.assertEqual(times[980], times[979])

    def test_anchors_that_go_back(self):
        anchor = entry(stranger.ANCHORS, 0, struct.pack("<2Q3q", 99, 5, 2**60, 2**60, 2**61))
        data = encode([BLOCKS[0], entries_block(anchor), *BLOCKS[1:]])
        self.assertEqual(len(self.decode(data, 0, "warning: input: the counter of pid 7 went back")), len(WHOLE))


class Rings(Case):
    LANE = rf"input: offset {WRAPPED_EXTENT}: a lane of 'steps' \(thread 7\) "
    PARTS = r"input: \d parts? of the ring file"

    def test_cut(self):
        data = RING[: slot(990) + 20 * SLOT_SIZE + 40]
        expected = [record for record in without(WRAPPED, range(980, 990)) if record["lane"] <= WRAPPED]
        message = self.LANE + "is cut off; saved 20 records from its 30 slots"
        self.assertEqual(self.decode(data, 3, message, self.PARTS), expected)
        self.check_file(data, 3, r"\d parts of the ring file were cut off or damaged")

    def test_cut_in_the_header(self):
        for size in 8, 100, 20000:
            self.decode(RING[:size], 1, "input: the ring file is cut off within its header", "found nothing")

    def test_garbled_count(self):
        for claimed in 0, 985, 1500, 2**64 - 1:
            data = patched(RING, WRAPPED_EXTENT + 192, "Q", claimed)
            self.assertEqual(self.decode(data, 3, self.LANE + "is damaged.*saved 30", self.PARTS), WHOLE)

    def test_garbled_state(self):
        for state in 12345678, 2**64 - 2, 2 * (980 + 30 * 1000) + 2:
            decoded = self.decode(patched(RING, slot(980), "Q", state), 3, self.LANE + "is damaged.*saved 29", self.PARTS)
            self.assertEqual(decoded, without(WRAPPED, [980]))

    def test_zeroed_slots(self):
        data = RING[: slot(970)] + bytes(15 * SLOT_SIZE) + RING[slot(985) :]
        decoded = self.decode(data, 3, self.LANE + "is damaged.*saved 15", self.PARTS)
        self.assertEqual(decoded, without(WRAPPED, range(970, 985)))

    def test_garbled_extent_table(self):
        at = struct.unpack_from("<I", RING, 24)[0] + 4 * (WRAPPED_EXTENT // 4096)
        for word in 0, 0x10001, 0x10077, 0xFFFF0004:
            decoded = self.decode(patched(RING, at, "I", word), 3, self.LANE + "has lost its place", self.PARTS)
            self.assertEqual(decoded, WHOLE)

    def test_garbled_lane_description(self):
        self.assertEqual(self.decode(patched(RING, WRAPPED_EXTENT + 120, "I", 2**31), 3, self.PARTS), without(WRAPPED))
        self.decode(patched(RING, WRAPPED_EXTENT, "Q", 3), 3, "input: two lanes have the id 3")

    def test_garbled_header(self):
        mended = self.decode(patched(RING, 12, "I", 4097), 3, "input: the ring file's header is damaged", self.PARTS)
        self.assertEqual(mended, WHOLE)
        self.assertEqual(self.decode(flipped(RING, 64 + 200), 3, self.PARTS), WHOLE)

    def test_a_dump_of_it_remembers_the_damage(self):
        Path("input").write_bytes(patched(RING, slot(980), "Q", 12345678))
        pack = utrace("pack", "-o", "-", "input")[1]
        self.assertEqual(self.decode(pack, 3, self.PARTS), without(WRAPPED, [980]))


class Inputs(Case):
    def test_one_bad_file_in_a_folder(self):
        bad_files = {
            "empty.utrace": (b"", "it is empty"),
            "noise.utrace": (b"noise" * 100, "not a dump"),
            "zeros.utrace": (bytes(5000), "it holds zeros"),
            "old.utrace.xz": (lzma.compress(OTHER), "it is compressed"),
            "cut.utrace.gz": (gzip.compress(OTHER)[:12], "the gzip stream is cut short"),
            "renamed": (OTHER[:100], "offset 0: a block is cut short"),
            "newer": (encode(BLOCKS, version=7), "offset 0: a dump of the newer format version 7"),
            RING_NAME: (flipped(RING, 0)[:20000], "not a dump, a ring file"),
        }
        folder = Path("folder")
        folder.mkdir()
        (folder / "good").write_bytes(DUMP)
        (folder / "notes.txt").write_text("no fault")
        os.mkfifo(folder / "fifo")
        self.check_commands("folder", 0, NO_COMPLAINT)
        for name, (data, message) in bad_files.items():
            (folder / name).write_bytes(data)
            status, output, said = utrace("decode", "--format", "json", "folder")
            self.assertEqual((status, records(output)), (3, WHOLE))
            self.assertRegex(said, f"^utrace: folder/{name}: {message}.*\n$")
            (folder / name).unlink()
        (folder / "empty.utrace").touch()
        self.check_commands("folder", 3, "folder/empty.utrace: it is empty")

    def test_no_output_replaces_a_recording(self):
        Path("input").write_bytes(DUMP)
        for recording in DUMP, RING, b"PERFILE2" + bytes(96), b"OHOSPROF" + bytes(1016):
            Path("precious").write_bytes(recording)
            for command in ["convert", "-i"], ["convert", "--to", "perfetto", "-i"], ["report", "-i"], ["schema", "export"]:
                with self.subTest(command=command, recording=recording[:8]):
                    status, _, said = utrace(*command, "input", "-o", "precious")
                    self.assertEqual((status, said), (1, "utrace: precious: the output would overwrite a recording\n"))
                    self.assertEqual(Path("precious").read_bytes(), recording)

    def test_missing_file_among_others(self):
        status, output, said = utrace("decode", "--format", "json", "gone", str(FORMATS / "dump-1.utrace"))
        self.assertEqual((status, records(output)), (3, WHOLE))
        self.assertRegex(said, "gone: cannot open: No such file")

    def test_what_a_command_cannot_use_is_damage_among_others(self):
        for name, data, message in [("text", b"text", "text: .*(not a|neither)"), ("empty", b"", "empty: it is empty")]:
            Path(name).write_bytes(data)
            self.check_commands(name, 1, message)
            for command in COMMANDS:
                status, output, said = utrace(*command, name, str(FORMATS / "dump-1.utrace"))
                self.assertEqual((status, bool(output)), (3, True), command)
                self.assertRegex(said, message)
        self.decode(b"PERFILE2" + bytes(96), 1, "input: it is a perf.data file, which 'utrace report' reads", "found nothing")

    def test_gzip(self):
        packed = gzip.compress(DUMP)
        halves = gzip.compress(DUMP[:1001]) + gzip.compress(DUMP[1001:])
        for data in packed, gzip.compress(RING), halves, packed + bytes(700):
            self.assertEqual(self.decode(data, 0), WHOLE)
        for data, fault in [(packed[:-3], "cut short"), (flipped(packed, len(packed) - 6), "damaged"),
                            (packed + OTHER, "damaged")]:
            self.assertEqual(self.decode(data, 3, f"input: offset .*: the gzip stream is {fault}"), WHOLE)
            self.check_commands("-", 3, f"stdin: offset .*{fault}", data)
        self.decode(gzip.compress(packed), 1, "input: it is compressed", "found nothing")
        Path("gzipped").mkdir()
        Path("gzipped/any name").write_bytes(packed)
        Path("gzipped/archive.tar.gz").write_bytes(gzip.compress(bytes(512) + OTHER))
        self.check_commands("gzipped", 0, NO_COMPLAINT)

    def test_pipes(self):
        for data in DUMP, RING:
            self.check_commands("-", 0, NO_COMPLAINT, data)
            for path in "-", "/dev/stdin":
                status, output, said = utrace("decode", "--format", "json", path, input=data)
                self.assertEqual((status, records(output), said), (0, WHOLE, ""))


@unittest.skipIf("-fsanitize=" in os.environ["CFLAGS"], "sanitizers need much address space")
class Claims(Case):
    """Small files that would take hundreds of MiB if what they repeat or claim were believed."""

    def decode_in_little_memory(self, blocks):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (96 << 20, 96 << 20))

        return self.decode(encode([BLOCKS[0], *blocks, *BLOCKS[1:]]), 0, preexec_fn=limit)

    def test_repeated_entries(self):
        self.assertEqual(self.decode_in_little_memory([entries_block(entry(21, 999, b"") * 21000)] * 200), WHOLE)

    def test_repeated_anchors(self):
        body = next(body for kind, _, body in stranger.entries(BLOCKS[0].content) if kind == stranger.ANCHORS)
        block = entries_block(entry(stranger.ANCHORS, 0, body[:40] * 6000))
        self.assertEqual(self.decode_in_little_memory([block] * 400), WHOLE)

    def test_long_records_that_are_not_there(self):
        lane = patched(patched(RING[WRAPPED_EXTENT:][:160], 90, "H", 8), 93, "B", 1)
        start = struct.pack("<2Q2I8x", 1, 0, 7, 65536)
        blocks = []
        for lane_id in range(100, 3100):
            blocks.append(entries_block(entry(stranger.LANE, 0, patched(lane, 0, "Q", lane_id))))
            blocks.append(replace(WRAPPED_BLOCK, lane_id=lane_id, count=1, content=start))
        self.assertEqual(self.decode_in_little_memory(blocks), WHOLE)


unittest.main(verbosity=2)
