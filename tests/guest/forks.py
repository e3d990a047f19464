"""A forked child records into a ring of its own, and leaves its parent's alone."""
import os
import unittest
from pathlib import Path
from signal import SIGKILL

from harness import EMULATED, Case, info, main, marks, records, sized, tell, unless_sanitized, upto


class Forks(Case):
    def assert_own_records(self, *paths):
        """Each record lies in the ring of the process that wrote it. Returns those processes."""
        found = records(*paths)
        self.assertEqual([record for record in found if record["pid"] != record["fields"]["writer"]], [])
        return {record["pid"] for record in found}

    @unittest.skipIf(EMULATED, "under qemu-user the child keeps a page that is marked MADV_DONTFORK")
    def test_child_costs_no_ring_until_it_records(self):
        parent = self.start("fork-idler")
        child = self.meet(parent)
        parents_ring = self.only(self.ring_files())
        before = parents_ring.read_bytes()
        self.assertNotIn(parents_ring.name, Path(f"/proc/{child}/maps").read_text())
        self.assertNotIn(str(parents_ring), [os.readlink(entry) for entry in os.scandir(f"/proc/{child}/fd")])
        self.release(parent)
        self.meet(parent)
        self.assertEqual(self.assert_own_records(self.rings), {parent.pid, child})
        self.assertTrue(parents_ring.read_bytes() == before)

        parent.kill()
        parent.wait()
        self.assertEqual({ring["pid"]: ring["liveness"] for ring in info(self.rings)},
                         {parent.pid: "dead", child: "alive"})
        self.release(parent)
        self.finish(parent, -SIGKILL)
        self.assertEqual(self.ring_files(), [parents_ring])

    def test_grandchild_inherits_layouts_identity_and_events(self):
        self.play("do create queue record fork fork record thread fork record report", UTRACE_IDENTITY="job=llm")
        self.assertEqual(marks(self.dumps), {0: list(range(20, 30))})
        self.assertEqual(self.only(info(self.dumps))["identity"]["job"], "llm")
        self.assertEqual(self.ring_files(), [])

    def test_idle_child_saves_nothing_of_its_parents_at_exit(self):
        parent = self.play("do create saved record fork exit 0")
        self.assertEqual(self.only(info(self.dumps))["pid"], parent.pid)

    @unless_sanitized
    def test_during_writes_reports_and_creates(self):
        children = sized(40, 2000)
        parent = self.play(f"fork-in-traffic {children}")
        self.assertEqual(self.only(info(self.rings))["pid"], parent.pid)
        # The parent's last dump may be cut short by its exit.
        theirs = [path for path in self.dump_files() if f"-{parent.pid}-fault-" not in path.name]
        self.assertEqual(len(theirs), children)
        self.assertEqual(len(self.assert_own_records(self.rings, *theirs)), children + 1)
        tell(f"{children} forks beside writes, reports and creates")

    @unless_sanitized
    def test_during_the_first_call(self):
        starts = sized(10, 300)
        for _ in self.each(*range(starts)):
            self.play("fork-during-start", UTRACE_KEEP="always")
            self.assertEqual(len(self.assert_own_records(self.rings)), len(self.ring_files()))
        tell(f"{starts} starts beside forks")

    def test_threads_of_a_child_agree_on_one_ring(self):
        for _ in self.each(*range(sized(3, 200))):
            parent = self.play("fork-racers", UTRACE_KEEP="always")
            self.assertEqual(len(self.ring_files()), 2)
            found = marks(self.rings)
            self.assertEqual(found.pop(parent.pid), upto(10))
            self.assertEqual(sorted(self.only(list(found.values()))), sorted(upto(10) * 8))

    def test_hosts_own_fork_handlers_may_record_and_create(self):
        self.play("fork-with-handlers", UTRACE_KEEP="always")
        self.assertEqual(len(self.assert_own_records(self.rings)), 2)

    @unless_sanitized
    def test_child_creates_though_a_lost_thread_held_the_loaders_lock(self):
        self.play("do create queue hold-module-list fork create own record report _exit 0")
        self.assertEqual(marks(self.dumps), {0: upto(10)})

    def test_exec_passes_on_no_descriptor(self):
        process = self.play("do create queue record report exec 'ls -l /proc/$$/fd'")
        self.assertNotIn(str(self.work), process.out)
        self.assertIn("pipe:", process.out)


if __name__ == "__main__":
    main()
