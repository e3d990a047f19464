"""However a process ends, its records are there afterwards, or it succeeded and left nothing."""
import random
import struct
import time
from signal import SIGABRT, SIGKILL

from harness import Case, info, main, marks, sized, tell, unless_sanitized, upto

KEPT = 50
DEFAULT_LANE_SLOTS = 1100  # A little more than there are.


class Kills(Case):
    def kill_busy_host(self, delay, once_recording):
        """Returns how many records each writer had completed."""
        progress = self.work / "progress"
        process = self.start(f"busy {progress}")
        process.stdout.readline()
        while once_recording and not any(progress.read_bytes()) and process.poll() is None:
            time.sleep(0.001)
        time.sleep(delay)
        process.kill()
        self.finish(process, -SIGKILL)
        return struct.unpack("2Q", progress.read_bytes())

    def test_no_completed_record_is_lost_and_no_torn_one_shown(self):
        chance = random.Random(1)
        kills = early = torn = 0
        while kills < sized(60, 1000):
            once_recording = chance.random() < 0.8
            completed = self.kill_busy_host(chance.uniform(0, 0.02 if once_recording else 0.002), once_recording)
            rings = self.ring_files()
            if any(completed):
                kills += 1
                found = marks(self.only(rings))
                for writer, count in enumerate(completed):
                    numbers = found.get(writer, [])
                    end = numbers[-1] + 1 if numbers else 0
                    self.assertIn(end, (count, count + 1))
                    self.assertEqual(numbers, list(range(end - len(numbers), end)))
                    self.assertGreaterEqual(len(numbers), min(count, KEPT))
                lanes = self.only(info(*rings))["lanes"]
                self.assertLessEqual({lane["torn"] for lane in lanes}, {0, 1})
                torn += any(lane["torn"] for lane in lanes)
            elif rings:
                early += 1
                self.assertLessEqual(marks(*rings, statuses=(0, 1)).items(), {0: [0], 1: [0]}.items())
            self.doCleanups()
            self.setUp()
        tell(f"{kills} kills of a recording host, {torn} in the middle of a record; {early} more during its start")

    def test_stalled_threads_record_is_in_every_kind_of_dump(self):
        total = 1000 * DEFAULT_LANE_SLOTS
        self.play(f"stall {total}")
        self.play(f"stall {total} crash", -SIGABRT, UTRACE_CRASH=1)
        dumps = info(self.dumps, self.rings)
        self.assertEqual({dump["reason"] for dump in dumps}, {"event", "save", "exit", "destroy", "crash", "ring_file"})
        for dump in dumps:
            found = marks(dump["path"])
            self.assertEqual((found[1], found[0][-1024:]), ([0], list(range(total - 1024, total))))
            stalled, busy = sorted((lane for lane in dump["lanes"] if lane["written"]), key=lambda lane: lane["kept"])
            self.assertGreaterEqual(busy["written"] // busy["slots"], 1000)
            self.assertLess(stalled["newest_ns"], busy["oldest_ns"])


class Exits(Case):
    def test_which_ends_leave_the_ring_file(self):
        ends = [("", 0, "success"), ("exit 256", 0, "success"), ("pthread_exit", 0, "success"),
                ("exit 1", 1, "failure"), ("_exit 0", 0, "sudden"), ("abort", -SIGABRT, "sudden"),
                ("abort-at-exit", -SIGABRT, "sudden"), ("kill", -SIGKILL, "sudden"), ("exec true", 0, "sudden")]
        leaving = {None: {"failure", "sudden"}, "fail": {"failure", "sudden"}, "never": {"sudden"},
                   "always": {"success", "failure", "sudden"}}
        for keep, (end, status, kind) in self.each(*((keep, end) for keep in leaving for end in ends)):
            with self.subTest(keep=keep, end=end):
                self.play(f"do create queue record {end}", status, UTRACE_KEEP=keep)
                self.assertEqual(len(self.ring_files()), kind in leaving[keep])
                self.assertFalse(self.dumps.exists())
                if keep is None and self.ring_files():
                    self.assertEqual(marks(self.rings), {0: upto(10)})
                    ring = self.only(info(self.rings))
                    self.assertEqual((ring["liveness"], ring["exit_status"]), ("dead", 1 if status == 1 else None))

    def test_settings_as_a_file_of_variables_brings_them(self):
        self.play("do create queue record", UTRACE_KEEP=" Always\r", UTRACE_BUDGET="1.5 MiB\r")
        self.assertEqual(self.only(info(self.rings))["budget"], 1536 * 1024)
        self.play("do create queue record abort", -SIGABRT, UTRACE_CRASH="1\r")
        self.assertEqual(len(self.dump_files()), 1)
        self.play("do create queue", says="UTRACE_CRASH=maybe is", UTRACE_CRASH="maybe", UTRACE_LOG="TRUE ")

    def test_report_is_whole_when_the_next_line_ends_the_process(self):
        for end, status in self.each(("_exit 0", 0), ("abort", -SIGABRT), ("kill", -SIGKILL)):
            self.play(f"do create queue record report {end}", status)
            self.assertEqual(marks(self.only(self.dump_files())), {0: upto(10)})

    def test_exit_save_takes_its_objects_after_the_hosts_exit_handlers(self):
        for status in self.each(0, 3):
            self.play(f"do record-at-exit create plain record create saved record exit {status}", status)
            dump = self.only(info(self.dumps))
            self.assertEqual((dump["reason"], dump["exit_status"]), ("exit", status))
            self.assertEqual(marks(self.dumps), {0: list(range(10, 30))})
            self.assertEqual(len(self.ring_files()), status != 0)

    def test_exit_save_on_destroy_dumps_once(self):
        self.play("do create saved record thread destroy")
        dump = self.only(info(self.dumps))
        self.assertEqual((dump["reason"], dump["reason_name"]), ("destroy", "saved"))
        self.assertEqual(marks(self.dumps), {0: upto(10), 1: upto(10)})

    def test_failed_exit_save_leaves_the_ring_file(self):
        for end in self.each("", "destroy"):
            self.dumps.touch()
            self.play(f"do create saved record {end}")
            self.assertEqual(marks(self.only(self.ring_files())), {0: upto(10)})

    def test_relative_folders_outlast_a_change_of_folder(self):
        self.play("do create queue record chdir / report", UTRACE_DIR="dumps", UTRACE_RING_DIR="./rings/")
        self.assertEqual((len(self.dump_files()), self.ring_files()), (1, []))

    def test_host_that_closes_every_descriptor(self):
        self.play("do close-all create queue print record close-all thread report print kill", -SIGKILL)
        for folder in self.rings, self.dumps:
            self.assertEqual(marks(folder), {0: upto(10), 1: upto(10)})

    @unless_sanitized
    def test_report_and_crash_while_other_threads_hold_libcs_locks(self):
        self.play("do create queue hold-locks record report abort", -SIGABRT, UTRACE_CRASH=1)
        self.assertEqual([marks(dump) for dump in self.dump_files()], [{0: upto(10)}] * 2)


if __name__ == "__main__":
    main()
