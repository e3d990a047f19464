"""Hosts that harm their guest by accident still leave their records, and end as they would have."""
import os
import re
import resource
import statistics
import subprocess
from pathlib import Path
from signal import SIGABRT, SIGKILL, SIGSEGV, SIGSYS, SIGTRAP

from harness import BUILD, EMULATED, MIB, Case, allocated, info, limit, main, marks, unless_sanitized, upto, utrace

CLUMSY = BUILD / "tests/guest/clumsy"
HEADER_SIZE = 16144


class Clumsy(Case):
    def command(self, *arguments):
        return subprocess.run([BUILD / "utrace", *arguments], env=self.variables, capture_output=True, text=True)

    def stumble(self, line, status=0, **options):
        return self.play(line, status, program=[CLUMSY], **options)


class BusyWriters(Clumsy):
    def test_dump_keeps_nine_tenths_of_a_lane_from_inside_and_outside(self):
        process = self.start("busy", program=[CLUMSY])
        self.meet(process)
        for _ in range(9):
            utrace("dump", "-o", self.work / "outside", str(process.pid))
        self.release(process)
        self.finish(process)
        for folder in self.dumps, self.work / "outside":
            kept = [max(lane["kept"] for lane in dump["lanes"]) for dump in info(folder)]
            self.assertGreaterEqual(statistics.median(kept), 0.9 * 1024, kept)
            numbers = marks(min(folder.iterdir()))[1]
            self.assertEqual(numbers, list(range(numbers[0], numbers[-1] + 1)))

    def test_lanes_are_copied_before_the_folder_is_touched(self):
        self.dumps.mkdir()
        for number in range(2000):
            (self.dumps / f"{number}.txt").touch()
        self.stumble("flood")
        self.assertEqual(marks(self.only(self.dump_files())), {0: upto(10), 2: upto(10)})


class Overruns(Clumsy):
    @unless_sanitized
    def test_no_writable_memory_borders_on_the_ring(self):
        process = self.start("do create queue record meet")
        lines = Path(f"/proc/{self.meet(process)}/maps").read_text().splitlines()
        ring = [index for index, line in enumerate(lines) if " rw-s " in line and line.endswith(".ring")]
        for neighbour in lines[ring[0] - 1], lines[ring[-1] + 1]:
            self.assertEqual(neighbour.split()[1], "---p")

    def test_damaged_header_still_gives_the_lanes(self):
        for size, byte in self.each((8, 0), (1300, 65), (4096, 0), (HEADER_SIZE + 40000, 65), (HEADER_SIZE + 40000, 0)):
            with self.subTest(size=size, byte=byte):
                process = self.play("do create queue" + " record" * 90 + " thread kill", -SIGKILL)
                ring = self.only(self.ring_files())
                with ring.open("r+b") as file:
                    file.write(bytes([byte]) * size)
                os.utime(ring, (0, 0))
                self.play("do create queue")
                self.assertEqual(self.command("clean").returncode, 3)
                expected = {0: upto(900), 1: upto(10)}
                self.assertEqual(marks(ring, statuses=(3,)), expected)
                self.assertEqual(marks(self.rings, statuses=(3,)), expected)
                self.assertEqual(marks(self.dumps, statuses=(3,)), expected)
                self.assertEqual(self.only(info(ring, statuses=(3,)))["pid"], process.pid)


class Limits(Clumsy):
    @unless_sanitized
    def test_no_free_descriptor(self):
        self.stumble("leak report")
        self.assertEqual([marks(dump) for dump in self.dump_files()], [{0: upto(10)}] * 3)
        for way, rings in self.each(("crash", "rings"), ("crash", "/dev/null/rings"), ("greedily", "rings")):
            self.stumble(f"leak {way}", -SIGSEGV, UTRACE_CRASH=1, UTRACE_RING_DIR=rings)
            self.assertEqual(marks(self.dumps), {0: upto(10)})

    def test_low_limit_on_file_size_gets_a_smaller_ring_file(self):
        self.play("do create queue record thread kill", -SIGKILL, before=limit(resource.RLIMIT_FSIZE, MIB))
        self.assertEqual(marks(self.rings), {0: upto(10), 1: upto(10)})
        self.assertEqual(self.only(info(self.rings))["budget"], MIB)

    @unless_sanitized
    def test_core_dump_leaves_the_holes(self):
        pattern = Path("/proc/sys/kernel/core_pattern").read_text()
        if EMULATED or not re.fullmatch(r"core[^/]*\n", pattern) or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
            self.skipTest("cores do not go to the working folder")

        def allow_core():
            resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
            Path("/proc/self/coredump_filter").write_text("0x3b")

        self.play("do create queue record thread abort", -SIGABRT, before=allow_core)
        ring = self.only(self.ring_files())
        self.assertLess(allocated(ring), MIB)
        ring.unlink()
        self.assertEqual(marks(self.only(list(self.work.glob("core*")))), {0: upto(10), 1: upto(10)})

    @unless_sanitized
    def test_no_memory_policy_call_where_there_is_nothing_to_place(self):
        online = Path("/sys/devices/system/node/online")
        has_one_node = not online.exists() or online.read_text() == "0\n"
        for numa in self.each(0, *[None] * has_one_node):
            self.stumble("confine", UTRACE_NUMA=numa)
            self.assertEqual(marks(self.dumps), {0: upto(10)})


class Faults(Clumsy):
    def test_fatal_signal_stays_fatal_in_the_first_process_of_a_container(self):
        container = ["unshare", "--map-root-user", "--pid", "--fork"]
        if EMULATED or subprocess.run([*container, "true"], capture_output=True).returncode != 0:
            self.skipTest("namespaces are not allowed here")
        for way, number in self.each(("breakpoint", SIGTRAP), ("call", SIGSYS)):
            self.play(f"trap {way}", -number, program=[*container, CLUMSY], UTRACE_CRASH=1)
            self.assertEqual(self.only(info(self.dumps))["fault"]["signal"], number)

    def test_fault_that_the_host_jumps_out_of_is_not_its_end(self):
        for end, status in self.each(("killed", -SIGKILL), ("exits", 1)):
            self.stumble(f"probe {end}", status)
            self.assertEqual((self.only(info(self.rings))["fault"], self.dump_files()), (None, []))

    def test_fault_stands_if_the_hosts_handler_records_and_ends_the_process(self):
        self.stumble("probe dies", 1)
        self.assertEqual([found["fault"]["signal"] for found in info(self.rings, self.dumps)], [SIGSEGV] * 2)


if __name__ == "__main__":
    main()
