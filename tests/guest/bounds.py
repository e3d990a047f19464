"""Memory and disk stay within their caps, and the host outlives the limits that are set on it."""
import errno
import fcntl
import os
import resource
import struct
from pathlib import Path
from signal import SIGABRT, SIGKILL

from harness import (MIB, Case, allocated, info, limit, main, marks, records, resident, sized, tell,
                     unless_sanitized, upto, utrace)

FIRST_DUMPS = NEWEST_DUMPS = 64
DEAD_RINGS_MAX = 128


class Memory(Case):
    def resident_at_meetings(self, process, count):
        sizes = []
        for meeting in range(count):
            if meeting > 0:
                self.release(process)
            self.meet(process)
            sizes.append(resident(process.pid))
        return sizes

    @unless_sanitized
    def test_does_not_grow_with_records(self):
        total = sized(20 * 10**6, 10**9)
        _, first, last = self.resident_at_meetings(self.start(f"write 1 1000000 {total}"), 3)
        self.assertLessEqual(last - first, 64 * 1024)
        tell(f"resident after a million records: {first} bytes; after {total}: {last}")

    @unless_sanitized
    def test_short_threads_fit_the_budget_and_the_latest_are_there(self):
        total, budget = sized((3000, 4 * MIB), (100000, 64 * MIB))
        process = self.start(f"churn {total // 2} {total}", UTRACE_BUDGET=budget, UTRACE_CRASH=1)
        first, last = self.resident_at_meetings(process, 2)
        self.assertLessEqual(last - first, 256 * 1024)
        self.assertLessEqual(allocated(self.only(self.ring_files())), budget)
        self.assertLess(len(Path(f"/proc/{process.pid}/maps").read_text().splitlines()), 200)
        found = records(self.rings)
        self.assertEqual([record for record in found if record["tid"] != record["fields"]["writer"]], [])
        self.assertLessEqual(set(range(total - 32, total)), {record["fields"]["number"] for record in found})
        self.assertEqual(self.only(info(self.rings))["status"]["dropped_records"], 0)
        tell(f"{total} threads: {len(found)} are in the ring file of {allocated(self.ring_files()[0])} bytes; "
             f"resident halfway: {first} bytes, at the end: {last}")

    def test_threads_past_the_budget_share_a_lane_and_every_record_is_counted(self):
        self.play("crowd 384 3", UTRACE_BUDGET="1M", UTRACE_KEEP="always")
        self.assertLessEqual(self.only(self.ring_files()).stat().st_size, MIB)
        ring = self.only(info(self.rings))
        self.assertEqual(sum(lane["written"] for lane in ring["lanes"]) + ring["status"]["dropped_records"],
                         384 * 3 + 1)
        self.assertTrue(any(lane["shared"] and lane["kept"] for lane in ring["lanes"]))
        self.assertEqual(marks(self.rings)[1024], [0])


class Dumps(Case):
    def test_storm_keeps_the_first_and_the_newest_and_counts_the_rest(self):
        each = sized(20, 314)
        total = 32 * each + 3
        first, rare, last = map(Path, self.play(f"storm 32 {each} 0", UTRACE_KEEP="always").out.split())
        kept = self.dump_files()
        self.assertEqual(len(kept), FIRST_DUMPS + 1 + NEWEST_DUMPS)
        self.assertLessEqual({first, rare, last}, set(kept))
        self.assertEqual(self.only(info(self.rings))["status"]["removed_dumps"], total - len(kept))
        self.assertEqual(marks(first), {1024: [0]})
        self.assertFalse(any(dump["damaged"] for dump in info(self.dumps)))

        contents = [path.read_bytes() for path in kept]
        self.play("storm 8 20 0")
        self.assertTrue([path.read_bytes() for path in kept] == contents)
        tell(f"{total} reports from 32 threads: {len(kept)} dumps kept, and untouched by the next run")

    def test_limit_of_an_event_holds_in_a_storm(self):
        self.play("storm 32 20 5", UTRACE_KEEP="always")
        self.assertEqual(len(self.dump_files()), 5 + 1)
        self.assertEqual(self.only(info(self.rings))["status"]["suppressed_reports"], 32 * 20 + 2 - 5)

    def test_full_folder_refuses_new_dumps_and_loses_no_old_one(self):
        self.dumps.mkdir()
        others = self.dumps / "others.utrace"
        others.touch()
        os.truncate(others, (4 << 30) - 1)
        process = self.play("do create queue record report fail-to-report record exit 1", 1)
        self.assertIn(f"{self.dumps} is at its cap of 4 GiB", process.out)
        self.assertEqual((len(self.dump_files()), others.exists()), (2, True))
        self.assertEqual(self.only(info(self.rings))["status"]["failed_reports"], 1)
        self.assertEqual(marks(self.rings), {0: upto(20)})


class DeadRings(Case):
    def leave_ring(self, budget="64K"):
        before = set(self.ring_files())
        self.play("do create queue record kill", -SIGKILL, UTRACE_BUDGET=budget)
        return self.only(list(set(self.ring_files()) - before))

    def add_copies(self, ring, count, change=lambda data: data, tag=0):
        data = change(ring.read_bytes())
        paths = [self.rings / f"copy-{tag}-{number:016x}.ring" for number in range(count)]
        for path in paths:
            path.write_bytes(data)
        return paths

    def test_oldest_become_dumps_past_the_cap(self):
        living = self.start("do create queue record meet")
        self.meet(living)
        living_ring = self.only(self.ring_files())
        oldest = self.leave_ring()
        expected = records(oldest)
        self.add_copies(self.leave_ring(), DEAD_RINGS_MAX - 3)
        strangers = [self.rings / "notes.ring", self.rings / "text-1-0123456789abcdef.ring"]
        for path in strangers:
            path.write_text("no ring file")
        self.leave_ring()
        self.assertEqual(self.dump_files(), [])
        self.leave_ring()
        self.assertEqual(len(self.ring_files()), DEAD_RINGS_MAX + 1 + len(strangers))
        self.assertEqual([path.exists() for path in (oldest, living_ring, *strangers)], [False, True, True, True])
        self.assertEqual(self.only(info(self.dumps))["reason"], "recovered")
        self.assertEqual(records(self.dumps), expected)

    def test_unreadable_ones_do_not_hold_up_the_rest(self):
        newer = self.add_copies(self.leave_ring(), 16, lambda data: data[:8] + b"\x63" + data[9:], tag=1)
        self.add_copies(self.leave_ring(), DEAD_RINGS_MAX)
        self.leave_ring()
        self.assertEqual(len(self.dump_files()), 8)
        self.assertTrue(all(path.exists() for path in newer))

    def test_none_is_removed_without_its_dump_and_their_number_still_has_a_cap(self):
        self.dumps.touch()
        self.add_copies(self.leave_ring(), 4 * DEAD_RINGS_MAX - 2)
        self.leave_ring()
        self.play("do create queue record kill", -SIGKILL, "records will not survive a kill", UTRACE_LOG=1)
        self.assertEqual(len(self.ring_files()), 4 * DEAD_RINGS_MAX)

    def test_those_that_other_processes_are_removing_are_passed_over(self):
        first = self.leave_ring()
        oldest = [first, *self.add_copies(first, 7, tag=1)]
        self.add_copies(self.leave_ring(), 4 * DEAD_RINGS_MAX)
        for path in oldest:
            file = path.open("r+b")
            self.addCleanup(file.close)
            removal_lock = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 1, 1, 0)
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, removal_lock)
        self.leave_ring()
        self.assertEqual((len(self.dump_files()), [path.exists() for path in oldest]), (8, [True] * 8))

    def test_file_of_a_process_that_died_making_it_goes_once_old(self):
        self.rings.mkdir()
        old, new = (self.rings / f"host-1-{number:016x}.ring" for number in (1, 2))
        old.touch()
        new.touch()
        os.utime(old, (0, 0))
        self.play("do create queue")
        self.assertEqual(self.ring_files(), [new])


class Limits(Case):
    def assert_volatile(self, backing):
        dump = self.only(info(self.dumps))
        self.assertEqual((dump["backing"], {lane["survives_kill"] for lane in dump["lanes"]}), (backing, {False}))
        self.assertEqual(marks(self.dumps), {0: upto(10), 1: upto(10)})
        self.assertRegex(utrace("info", self.dumps), "not (have )?survive")

    def test_unusable_ring_folder(self):
        for steps, backing in self.each(("", "memfd"), ("refuse-memfd", "anonymous")):
            self.rings.touch()
            self.play(f"do {steps} create queue record thread report")
            self.assert_volatile(backing)

    def test_limit_on_file_size_below_the_smallest_ring(self):
        self.play("do create queue record thread report", before=limit(resource.RLIMIT_FSIZE, 32 * 1024))
        self.assert_volatile("anonymous")

    def test_no_file_may_grow_at_all(self):
        for size in self.each(0, 100):
            process = self.play("do create saved record thread fail-to-report abort", -SIGABRT, UTRACE_CRASH=1,
                                before=limit(resource.RLIMIT_FSIZE, size))
            self.assertIn(os.strerror(errno.EFBIG), process.out)
            self.assertEqual(self.dump_files() + self.ring_files(), [])

    def test_log_that_cannot_be_written_does_not_end_the_host(self):
        def lose_reader():
            reader, writer = os.pipe()
            os.dup2(writer, 2)
            os.close(reader)

        def fill_file():
            os.dup2(os.open(self.work / "log", os.O_WRONLY | os.O_CREAT), 2)
            limit(resource.RLIMIT_FSIZE, 0)()

        for spoil in lose_reader, fill_file:
            self.play("do create queue record", before=spoil, UTRACE_LOG=1, UTRACE_RING_DIR="/dev/null/rings")

    @unless_sanitized
    def test_few_descriptors(self):
        for count in self.each(4, 5, 6, 7, 8):
            self.play("do create queue record thread", before=limit(resource.RLIMIT_NOFILE, count),
                      UTRACE_KEEP="always")
            if self.ring_files() or count == 8:
                self.assertEqual(marks(self.rings), {0: upto(10), 1: upto(10)})

    def test_kernel_without_populate_write(self):
        self.play("do refuse-populate create queue record thread kill", -SIGKILL)
        self.assertEqual(marks(self.rings), {0: upto(10), 1: upto(10)})

    def test_files_and_folders_are_private_whatever_the_umask(self):
        self.play("do create queue record report exit 1", 1, before=lambda: os.umask(0),
                  UTRACE_DIR=self.dumps / "deeper")
        made = list(self.work.rglob("*"))
        self.assertEqual(sorted(path.stat().st_mode & 0o7777 for path in made), [0o600] * 2 + [0o700] * 3)


if __name__ == "__main__":
    main()
