"""The crash handler dumps, tells of the fault, and lets the process end as it would have."""
import os
import platform
import subprocess
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP

from harness import HOST, Case, info, main, marks, proc_status, unless_sanitized, upto

ONCE = r"\Aearlier handler\n\Z"
TRAP = SIGILL if platform.machine() == "x86_64" else SIGTRAP


class Crashes(Case):
    def crash(self, line, status, says=r"\A\Z", **variables):
        """Plays it without the handler too, to show that the end is the same. Returns the fault."""
        self.play(f"crash {line}", status, says, UTRACE_RING_DIR=self.work / "unhandled")
        self.assertFalse(self.dumps.exists())
        process = self.play(f"crash {line}", status, says, **(variables or {"UTRACE_CRASH": 1}))
        tid, self.address = map(int, process.out.split())
        dump = self.only(info(self.dumps))
        self.assertEqual((dump["reason"], dump["fault"]["tid"]), ("crash", tid))
        self.assertEqual(marks(self.dumps), {int(tid != process.pid): upto(10)})
        self.assertEqual(self.only(info(self.rings))["fault"], dump["fault"])
        return dump["fault"]

    def test_faults_in_either_kind_of_thread(self):
        ways = {"store": SIGSEGV, "bus": SIGBUS, "abort": SIGABRT, "trap": TRAP, "overflow": SIGSEGV}
        for way, place in self.each(*((way, place) for way in ways for place in ("main", "thread"))):
            with self.subTest(way=way, place=place):
                fault = self.crash(f"none {way} {place}", -ways[way])
                self.assertEqual(fault["signal"], ways[way])
                if way in ("store", "bus"):
                    self.assertEqual(fault["address"], self.address)

    def test_store_through_a_null_pointer(self):
        fault = self.crash("none null thread", -SIGSEGV)
        self.assertEqual((fault["signal"], fault["address"]), (SIGSEGV, 8))

    def test_signals_that_are_sent(self):
        for number in self.each(SIGSEGV, SIGFPE, SIGILL, SIGSYS, SIGTRAP):
            fault = self.crash(f"none {number.value}", -number)
            self.assertEqual((fault["signal"], fault["address"]), (number, 0))

    def test_installed_by_a_call(self):
        for place in self.each("main", "thread"):
            self.crash(f"raise overflow {place}", -SIGSEGV, None, HOST_INSTALLS=1)

    def test_earlier_handlers_run_as_they_would_have(self):
        for line, status, says in self.each(("raise store", -SIGSEGV, ONCE), ("once store", -SIGSEGV, ONCE),
                                            ("exit store", 42, ONCE), ("return abort", -SIGABRT, ONCE),
                                            ("ignore store", -SIGSEGV, r"\A\Z"), ("ignore abort", -SIGABRT, r"\A\Z")):
            with self.subTest(line):
                self.crash(line, status, says)

    def test_sent_signal_that_the_host_survives_is_no_crash(self):
        for earlier, number in self.each(("ignore", SIGSEGV), ("return", SIGSEGV), ("return", SIGABRT)):
            self.play(f"crash {earlier} {number.value}", says=None, UTRACE_CRASH=1)
            self.assertEqual(self.dump_files() + self.ring_files(), [])

    def test_repaired_faults_leave_no_trace(self):
        self.play("survive repair 0", UTRACE_CRASH=1, UTRACE_KEEP="always")
        self.assertEqual((self.dump_files(), self.only(info(self.rings))["fault"]), ([], None))

    def test_crash_after_many_repaired_faults_is_dumped(self):
        self.play("survive repair 1", -SIGSEGV, ONCE, UTRACE_CRASH=1)
        self.assertEqual(marks(self.only(self.dump_files())), {0: upto(21)})

    def test_handler_that_jumps_away_costs_few_dumps(self):
        self.play("survive jump 1000", UTRACE_CRASH=1)
        self.assertLessEqual(len(self.dump_files()), 8)

    def test_threads_that_crash_together_leave_one_whole_dump(self):
        self.play("crash none store threads", -SIGSEGV, UTRACE_CRASH=1)
        self.assertIn(upto(10), marks(self.only(self.dump_files())).values())

    def test_exit_of_another_thread_does_not_overtake_the_crash(self):
        self.play("crash none store beside-exit", -SIGSEGV, UTRACE_CRASH=1)
        self.assertEqual(self.only(info(self.dumps))["fault"]["signal"], SIGSEGV)

    @unless_sanitized
    def test_on_the_hosts_small_signal_stack(self):
        self.crash("none store small-stack", -SIGSEGV)
        self.play("crash none abort small-stack", -SIGABRT, "cannot open the dump folder", UTRACE_CRASH=1,
                  UTRACE_LOG=1, UTRACE_DIR="/dev/null/dumps")

    def test_ring_file_tells_of_the_fault_when_no_dump_can_be_written(self):
        self.dumps.touch()
        self.play("crash none store", -SIGSEGV, UTRACE_CRASH=1)
        self.assertEqual(self.only(info(self.rings))["fault"]["signal"], SIGSEGV)

    def test_crash_of_a_forked_child_is_its_own(self):
        parent = self.play("do create queue record fork record abort", 128 + SIGABRT, UTRACE_CRASH=1)
        self.assertEqual(marks(self.only(self.dump_files())), {0: list(range(10, 20))})
        self.assertEqual({ring["pid"] == parent.pid: bool(ring["fault"]) for ring in info(self.rings)},
                         {True: False, False: True})

    def test_as_the_first_process_of_a_container(self):
        container = ["unshare", "--map-root-user", "--pid", "--fork"]
        if subprocess.run([*container, "true"], capture_output=True).returncode != 0:
            self.skipTest("namespaces are not allowed here")
        # The kernel drops a signal that is sent to such a process and has no handler.
        self.play(f"crash none {SIGSEGV.value}", program=[*container, HOST], UTRACE_CRASH=1)
        self.assertEqual(self.dump_files(), [])
        self.play("crash none store", -SIGSEGV, program=[*container, HOST], UTRACE_CRASH=1)
        self.assertEqual(self.only(info(self.dumps))["pid"], 1)

    @unless_sanitized
    def test_by_default_no_disposition_thread_or_socket_changes(self):
        process = self.start("do meet create queue record report meet")
        seen = []
        for _ in range(2):
            status = proc_status(self.meet(process))
            seen.append([status[key] for key in ("SigCgt", "SigIgn", "SigBlk", "Threads")])
            files = [os.readlink(entry) for entry in os.scandir(f"/proc/{process.pid}/fd") if int(entry.name) > 2]
            self.release(process)
        self.finish(process)
        self.assertEqual(seen[0], seen[1])
        self.assertRegex(self.only(files), r"\.ring$")


if __name__ == "__main__":
    main()
