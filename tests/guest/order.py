"""No promise depends on whether a driver's handlers run before or after the library's, or on where a submit is cut."""
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path
from signal import SIGSEGV

from harness import (BUILD, EMULATED, SANITIZED, SOURCE, Case, compile_library, info, main, marks, records,
                     unless_sanitized, upto)

LIBRARY = BUILD / ".libs/libutrace.so"
EDGES = BUILD / "tests/guest/edges"
needs_wiped_pages = unittest.skipIf(EMULATED, "qemu-user does not wipe a page that is marked MADV_WIPEONFORK")


class Orders(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        built = Path(folder.name)
        driver = compile_library(built / "driver.so", SOURCE / "tests/guest/order_driver.c", "-pthread", runtime=None)

        def link(name, *libraries):
            subprocess.run([*shlex.split(os.environ["CC"]), *shlex.split(os.environ["CFLAGS"]), "-O0", "-fPIE", "-pie",
                            SOURCE / "tests/guest/order_main.c", "-Wl,--no-as-needed", *libraries,
                            f"-Wl,-rpath,{LIBRARY.parent}", "-o", built / name], check=True)
            return built / name

        cls.linkings = [{"program": [link("driver-first", driver, LIBRARY)]},
                        {"program": [link("library-first", LIBRARY, driver)]},
                        {"program": [BUILD / "tests/guest/order_static"]}]
        if not SANITIZED:
            cls.linkings.append({"program": [link("alone", driver)], "LD_PRELOAD": LIBRARY})

    def test_clean_exit_leaves_nothing(self):
        for linking in self.each(*self.linkings):
            self.play("exit", **linking)
            self.assertEqual(self.ring_files(), [], linking)

    def test_crash_at_any_place_of_the_teardown_leaves_the_records(self):
        for place in "atexit", "destructor", "on_exit":
            for linking in self.each(*self.linkings):
                process = self.play("exit", -SIGSEGV, FAULT=place, **linking)
                numbers = marks(self.only(self.ring_files()))[process.pid]
                self.assertEqual(numbers, upto(max(len(numbers), 2)), (place, linking))
                self.assertIsNone(self.only(info(self.rings))["exit_status"])

    def assert_own_records(self, parent, parents_count, childs_numbers):
        self.assertEqual([found for found in records(self.rings) if found["pid"] != found["fields"]["writer"]], [])
        found = marks(self.rings)
        self.assertEqual(found.pop(parent.pid), upto(parents_count))
        self.assertEqual(list(found.values()), [childs_numbers])

    @needs_wiped_pages
    def test_fork_handlers_create_destroy_submit_and_wait_for_each_other(self):
        for linking in self.each(*self.linkings):
            self.assert_own_records(self.play("fork", UTRACE_KEEP="always", **linking), 7, [2, 3, 4])

    @needs_wiped_pages
    @unless_sanitized
    def test_child_of_a_raw_clone_has_a_ring_of_its_own(self):
        for linking in self.each(*self.linkings):
            self.assert_own_records(self.play("clone", UTRACE_KEEP="always", **linking), 5, [1])

    @unless_sanitized
    def test_key_destructors_write_to_the_threads_lane(self):
        for linking in self.each(*self.linkings):
            process = self.play("thread", UTRACE_KEEP="always", **linking)
            self.assertEqual(marks(self.rings), {process.pid: upto(405)})
            lanes = [lane for lane in self.only(info(self.rings))["lanes"] if lane["thread_exited"]]
            self.assertEqual([lane["kept"] for lane in lanes], [401])


class Edges(Case):
    def edge(self, line, **options):
        return self.play(line, program=[EDGES], **options)

    def test_jumps_out_of_submits_cost_only_their_records(self):
        for way in self.each("fault", "timer", "other-stack", "from-deeper", "to-deeper"):
            self.edge(f"jump {way}")
            found = records(self.rings)[-1024:]
            self.assertEqual([record["fields"]["number"] for record in found], list(range(5000 - 1024, 5000)), way)
            # The slow path would pass over a slot that was left busy.
            self.assertEqual(found[-1]["seq"] - found[0]["seq"], 1023, way)

    def test_jumps_do_not_use_up_a_shared_lane(self):
        self.edge("jump shared", UTRACE_BUDGET="128K")
        lane = self.only([lane for lane in self.only(info(self.rings))["lanes"] if lane["written"]])
        self.assertEqual((lane["shared"], marks(self.rings)), (True, {0: list(range(5000 - lane["slots"], 5000))}))

    def test_handler_that_laps_the_lane_is_not_taken_for_a_jump(self):
        for stack in self.each("same-stack", "other-stack"):
            self.edge(f"interrupt {stack}")
            found = marks(self.rings)
            self.assertEqual((found[0], found[1][-1000:]), (list(range(1, 10)), list(range(2000, 3000))))
            self.assertEqual(self.only(info(self.rings))["status"]["dropped_records"], 0)

    def test_new_name_reaches_every_lane_within_a_wrap_or_50_ms(self):
        for pace in self.each("quickly", "slowly"):
            self.edge(f"rename {pace}")
            lanes = self.only(info(self.rings))["lanes"]
            self.assertEqual([lane["thread"] for lane in lanes if not lane["shared"]], ["renamed"] * 2)

    def test_racing_threads_of_a_child_make_one_ring(self):
        self.edge("racers")
        self.assertEqual(list(marks(self.rings).values()), [upto(10)] * 8)

    def test_destroy_while_a_child_makes_its_ring_closes_the_gate(self):
        for moment in self.each("early", "late"):
            self.edge(f"destroy {moment}")
            self.assertNotIn("stale", str(records(self.rings)))

    @unittest.skipIf(EMULATED, "qemu-user has threads of its own")
    def test_process_ends_with_its_own_threads_and_is_described_without_the_first(self):
        self.edge("main-leaves now")
        dump = self.only(info(self.dumps))
        self.assertEqual((dump["command"], self.ring_files()), (f"{EDGES} main-leaves now", []))
        self.assertIn(str(EDGES), [module["path"] for module in dump["modules"]])


if __name__ == "__main__":
    main()
