"""The perf.data reader, on files that the test writes: every layout, order in time, hiperf's additions, damage."""
import collections
import gzip
import itertools
import os
import random
import shutil
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from perf_data import (ADDR, BASIC, BRANCHES, CALLCHAIN, CPU, ID, IDENTIFIER, IN_USER, IP, KERNEL, RAW, READ, REGS,
                       Recording, SERVER_PIDS, STACK, TID, TIME, hiperf, stack)
from report_case import SOURCE, Case


def two_events(**layout):
    recording = Recording(**layout)
    recording.event("first", BASIC | IDENTIFIER | CPU | CALLCHAIN | RAW).event("second", IP | TID | TIME | ADDR | IDENTIFIER, config=1, period=7)
    recording.sample(0x1010, 5, time=30, chain=[IN_USER, 0x1010, 0x1020])
    recording.comm(1, 1, "early")
    recording.comm(1, 1, "late", time=20)
    recording.mmap(1, 0x1000, 0x1000, "/app", offset=0x4000)
    recording.record(79, bytes(24))
    recording.record(71, recording.words([5, 0, 0, 0, 0]))
    recording.records.append(b"trace")
    recording.sample(0x1030, time=10, event=1)
    return recording


class Layouts(Case):
    EXPECTED = {"first;late;/app+0x4020;/app+0x4010": 5, "second;early;/app+0x4030": 7}

    def test_byte_orders_widths_and_attr_sizes(self):
        for order, bits, size in itertools.product("<>", (32, 64), (64, 72, 96, 136, 200)):
            recording = two_events(order=order, long_bits=bits, attr_size=size)
            for data in recording.file(), recording.pipe():
                self.assertEqual(self.folded(data, says="AUX trace"), self.EXPECTED)

    def test_gzip_and_stdin_leave_no_file(self):
        data = two_events().file()
        self.assertEqual(self.folded(gzip.compress(data), says="AUX"), self.EXPECTED)
        self.assertEqual(self.folded(None, "-i", "-", stdin=two_events().pipe(), says="stdin: its AUX"), self.EXPECTED)
        self.assertEqual(os.listdir(), ["perf.data"])

    def test_records_straddle_compressed_ones(self):
        for kind, piece in itertools.product((81, 83), (13, 4096)):
            recording = two_events()
            del recording.records[5:7]
            recording.compress(piece, kind)
            self.assertEqual(self.folded(recording), self.EXPECTED)

    def test_group_members_weigh_what_they_counted(self):
        recording = Recording()
        for config, name in enumerate(("leader", "member")):
            recording.event(name, BASIC | ID | READ, config=config, read_format=0b11101)
        for ip, first, second in (0x10, 100, 7), (0x20, 300, 7), (0x10, 350, 9):
            recording.sample(ip, read=[2, 999, first, 100, 0, second, 101, 0])
        self.assertEqual(self.rows(recording, "--sort", "func"), ["200 :1@0x20", "150 :1@0x10", "9 :1@0x10"])

    def test_losses_that_are_reported_twice_count_once(self):
        recording = Recording().event("cycles", read_format=0b10100)
        recording.record(2, recording.words([100, 30]))
        recording.record(13, recording.words([32]))
        self.report(recording, says=": 32 samples were lost")

    def test_call_stacks_from_branch_records(self):
        recording = Recording().event("cycles", BASIC | CALLCHAIN | BRANCHES, branch_type=1 << 11)
        recording.sample(0x30, branches=[(0x20, 0x2F), (0x10, 0x1F)])
        self.assertEqual(self.folded(recording), {":1;:1@0x10;:1@0x20;:1@0x30": 1})

    def test_sums_pass_64_bits_without_wrapping(self):
        recording = Recording().event("cycles")
        recording.sample(0x10, 2**64 - 1)
        recording.sample(0x20, 2**63)
        recording.sample(0x20, 2**63)
        self.assertEqual(self.rows(recording, "--sort", "func"), [f"{2**64} :1@0x20", f"{2**64 - 1} :1@0x10"])

    def test_what_cannot_be_read_is_named(self):
        self.report(b"PERFFILE" + bytes(200), status=1, says="perf.data: the first perf.data format")
        self.report(b"", status=1, says="perf.data: it is empty")
        self.report(gzip.compress(b"text"), status=1, says="perf.data: neither")
        self.report(two_events().file()[:50], status=1, says="offset 50: the file ends inside its header")
        recording = two_events()
        recording.features[27] = recording.pack("II", 0, 2)
        self.report(recording, status=1, says="compression method 2")
        recording = two_events()
        recording.features[19] = b""
        self.report(recording, status=1, says="perf stat record")


class History(Case):
    def test_random_maps_forks_and_names_in_any_order(self):
        for seed in range(8):
            generator = random.Random(seed)
            recording = Recording().event("cycles")
            recording.comm(1, 1, "init")
            processes, expected = {1: ["init", []]}, collections.Counter()
            for time in range(1, 600):
                pid, action = generator.choice(list(processes)), generator.random()
                name, maps = processes[pid]
                address = generator.randrange(2, 64)
                if action < 0.04:
                    child = generator.choice([other for other in range(2, 8) if other != pid])
                    recording.fork(child, child, pid, time)
                    processes[child] = [name, list(maps)]
                elif action < 0.1:
                    processes[pid][0] = f"name{time}"
                    recording.comm(pid, pid, f"name{time}", time)
                elif action < 0.3:
                    maps.append((address, generator.randrange(20), generator.choice([f"/lib{time}", f"/a:{time}", "//anon"])))
                    recording.mmap(pid, *maps[-1], time=time)
                else:
                    start, _, path = next((m for m in reversed(maps) if m[0] <= address < m[0] + m[1]), (0, 0, "//anon"))
                    expected[f"{name};{name}@{address:#x}" if path == "//anon" else f"{name};{path}+{address - start:#x}"] += time
                    recording.sample(address, time, pid, time=time)
            generator.shuffle(recording.records)
            self.assertEqual(self.folded(recording), expected, seed)

    def test_without_times_the_order_is_the_file_s(self):
        recording = hiperf()
        recording.sample(0x1008, 2, time=9)
        recording.comm(1, 1, "renamed")
        recording.sample(0x1008, 1, time=1)
        self.assertEqual(self.rows(recording, "--sort", "comm"), ["2 app", "1 renamed"])


class Symbols(Case):
    def test_saved_kernel_list_from_another_boot(self):
        folder = Path(".debug/[kernel.kallsyms]", "ab" * 20)
        folder.mkdir(parents=True)
        (folder / "kallsyms").write_text("8000 T _text\n8100 t alias\n8100 T schedule\n8200 d data\n8300 t later\n")
        recording = Recording().event("cycles")
        recording.build_id("[kernel.kallsyms]", "ab" * 20)
        recording.mmap(0, 0x50000, 0x1000, "[kernel.kallsyms]_text", 0x50000, mode=KERNEL)
        recording.sample(0x50210, mode=KERNEL)
        with mock.patch.dict(os.environ, HOME=os.getcwd()):
            self.assertEqual(self.rows(recording, "--sort", "dso,func"), ["1 [kernel.kallsyms] schedule"])

    @unittest.skipUnless(shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64"), "needs the AArch64 tools")
    def test_raw_stack_of_another_architecture(self):
        source = SOURCE / "tests/programs/report_aarch64.S"
        subprocess.run(["aarch64-linux-gnu-gcc", "-nostdlib", "-static", "-Wl,-Ttext-segment=0x400000", source, "-o", "app"], check=True)
        state = subprocess.check_output(["qemu-aarch64", "-cpu", "max", "app"])
        registers, raw_stack = state[:24], state[32:]
        recording = Recording().event("cycles", BASIC | REGS | STACK, registers=7 << 30)
        recording.features[6] = recording.text("aarch64")
        recording.mmap(1, 0x400000, 0x1000, "/device/app")
        size = recording.words([len(raw_stack)])
        recording.sample(int.from_bytes(registers[16:], "little"), rest=recording.words([2]) + registers + size + raw_stack + size)
        self.assertEqual(self.folded(recording, "--symbol-dir", "."), {":1;_start;signed_caller;leaf": 1})


class Hiperf(Case):
    def test_stack_table_at_its_new_and_its_old_bit(self):
        for bit in 197, 196:
            recording = hiperf()
            nodes = {5: 1 << 63 | 9 << 40 | IN_USER % 2**40, 9: 3 << 40 | 0x1208, 3: 0x1008, 7: 7 << 40 | 0x1108}
            recording.features[bit] = recording.pack("IIII", 1, 1, 2**31, len(nodes)) + b"".join(recording.pack("IQ", *node) for node in nodes.items())
            recording.sample(0x1208, 4, rest=recording.words([3 << 23 | 5]))
            recording.sample(0x1108, 2, rest=recording.words([2 << 23 | 7]))
            recording.sample(0x1108, 1, chain=stack(0, 1))
            self.assertEqual(self.folded(recording), {"app;main;leaf": 4, "app;work;work": 2, "app;main;work": 1})
            recording.sample(0x1108, rest=recording.words([2**63 | 7]))
            self.assertIn("app;" + ";".join(["work"] * 4096), self.folded(recording))

    def test_off_cpu_samples_keep_their_own_frames(self):
        recording = hiperf(BASIC | ID | CALLCHAIN).event("sched:sched_switch", BASIC | ID | CALLCHAIN, kind=2)
        recording.event("hw-instructions", BASIC | ID | CALLCHAIN, config=1)
        recording.features[195] = recording.words([1])
        for time, event, function in (100, 0, 0), (110, 1, 1), (1110, 2, 2), (1115, 0, 2):
            recording.sample(0, 777, time=time, event=event, chain=stack(function))
        self.assertEqual(self.rows(recording, "--sort", "func"), ["1000 work", "10 main", "1 leaf", "1000 work", "5 leaf"])
        self.assertIn("cpu off mode: enabled\n\nEvent: hw-cpu-cycles (type 0 id 0)\nSamples Count: 3\nTime in ns: 1011\n", self.report(None))

    def test_call_stack_through_a_server_process(self):
        recording = hiperf(BASIC | CALLCHAIN | SERVER_PIDS)
        recording.mmap(2, 0x1000, 0x1000, "/server")
        recording.sample(0, chain=[IN_USER, 0x1004, IN_USER, 0x1008], rest=recording.words([2, 2, 1]))
        self.assertEqual(self.folded(recording), {"app;main;/server+0x4": 1})

    def test_a_stub_counts_for_its_caller(self):
        recording = hiperf()
        recording.mmap(1, 0x900000, 0x1000, "/system/stub.an")
        recording.sample(0, chain=[IN_USER, 0x900004, 0x1108, 0x1008])
        self.assertEqual(self.rows(recording, "--sort", "func"), ["1 work"])

    def test_maps_that_name_no_file_are_not_kept(self):
        recording = hiperf()
        for path in "", "[heap]", "//anon", "/dev/ashmem:x":
            recording.mmap(1, 0x1000, 0x1000, path)
        recording.sample(0x1008)
        self.assertEqual(self.rows(recording, "--sort", "func"), ["1 main"])


class Damage(Case):
    def recording(self):
        recording = hiperf()
        for _ in range(100):
            recording.sample(0, chain=stack(0, 1))
        return recording

    def test_cut_file(self):
        rows = self.rows(self.recording().file()[:3000], "--sort", "dso", status=3, says="offset 3000: the file is cut short")
        self.assertEqual(rows, ["37 /app"])

    def test_unfinished_file(self):
        data = bytearray(self.recording().file())
        end = int.from_bytes(data[40:48], "little") + int.from_bytes(data[48:56], "little")
        data[48:56] = bytes(8)
        self.assertEqual(self.rows(bytes(data[:end]), "--sort", "dso", status=3, says="never finished"), ["100 /app"])

    def test_reading_goes_on_after_a_damaged_header(self):
        recording = self.recording()
        recording.records[50] = bytes(len(recording.records[50]))
        self.assertEqual(self.rows(recording, "--sort", "func", status=3, says=r"offset \d+: .* 72 bytes are lost"), ["99 work"])

    def test_counts_are_not_trusted(self):
        recording = self.recording()
        recording.record(9, bytes(32) + recording.words([2**61]))
        recording.features[192] = b"\xff" * 4 + recording.features[192][4:]
        rows = self.rows(recording, "--sort", "func", status=3, says="(?s)feature 192 .* claims more.*a sample is damaged")
        self.assertEqual(rows, ["100 work"])

    def test_cut_gzip_and_zstd_streams(self):
        self.report(gzip.compress(self.recording().file())[:-20], status=3, says="gzip stream is cut short")
        recording = Recording().event("cycles")
        for _ in range(10):
            recording.sample(0x10)
        recording.compress(100)
        del recording.records[2:]
        self.assertEqual(self.rows(recording, "--sort", "pid", status=3, says="compressed records"), ["2 1"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
