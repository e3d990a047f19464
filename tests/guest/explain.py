"""`utrace explain` names what went wrong from a dump alone, and claims no more than the dump shows."""
import json
import os
import re
import shutil
import subprocess
import time
from signal import SIGABRT, SIGKILL, SIGSEGV

from harness import BUILD, EMULATED, Case, info, main, utrace

ACCELERATOR = BUILD / "samples/accelerator/accelerator"
HOST = BUILD / "tests/programs/explain_host"
RANK = BUILD / "tests/programs/diagnose_rank"
ROLES = """structs:
  collective:
    fields:
      - {name: comm, type: char, count: 16, role: group}
      - {name: seq, type: uint32, role: sequence}
      - {name: state, type: uint8, role: phase}
      - {name: root, type: int32, role: match}
"""


class Explaining(Case):
    def explain(self, *arguments):
        """The JSON, once it is known to agree with the text and with `decode`."""
        self.text = utrace("explain", *arguments)
        found = json.loads(utrace("explain", "--format", "json", *arguments))
        self.assertEqual(self.text.splitlines()[0], found["summary"])
        self.assertLessEqual(len(self.text.splitlines()), 50, self.text)
        silences = [thread["silent_ns"] for thread in found["threads"] if thread["silent_ns"] is not None]
        self.assertEqual(silences, sorted(silences, reverse=True))
        self.gaps = [gap["kind"] for gap in found["gaps"]]
        return found

    def trouble(self, name, status, **variables):
        return self.play(name, status, program=[HOST], **{"UTRACE_CRASH": 1, **variables})


class PlantedBugs(Explaining):
    def plant(self, bug, status=0):
        self.play(bug, status, says=None, program=[ACCELERATOR])
        return self.explain(self.dumps)

    def test_buffer_that_is_unmapped_under_a_queued_kernel(self):
        found = self.plant("")
        self.assertRegex(found["summary"], r"^Use after free: the fault's address 0x7f0000400000 lies in buffer \S+ "
                                           r'"batch", whose unmap came .* while kernel 5 "checksum", .* was open\.$')
        decoded = [json.loads(line) for line in utrace("decode", "--format", "json", self.dumps).splitlines()]
        span = self.only(found["address"]["spans"])
        for record in span["begin"], span["end"], *found["address"]["records"]:
            self.assertIn(record, decoded)
        self.assertEqual([record["struct"] for record in found["address"]["records"]],
                         ["map", "copy", "launch", "launch", "unmap", "fault"])
        self.assertEqual([(span["span"], span["key"]) for span in found["open"]],
                         [("kernel", 5), ("buffer", 0x7F0000000000)])
        self.assertEqual([piece["name"] for piece in found["slices"]], ["step", "checksum"])

    def test_use_after_free_after_a_million_allocations(self):
        found = self.plant("stale-buffer")
        self.assertRegex(found["summary"], r'^Use after free: .* "weights", whose unmap came .* kernel 2 "gemm"')
        span = self.only(found["address"]["spans"])
        self.assertEqual((span["begin"]["struct"], span["end"]["struct"]), ("map", "unmap"))
        self.assertIn("overwritten", self.gaps)

    def test_lost_completion(self):
        found = self.plant("lost-completion")
        self.assertRegex(found["summary"], r'^Lost completion: kernel 1 "prefetch" has been open')
        self.assertEqual([span["key"] for span in found["open"] if span["span"] == "kernel"], [1])

    def test_lock_order_deadlock(self):
        summary = self.plant("deadlock")["summary"]
        self.assertRegex(summary, "^Deadlock: ")
        self.assertRegex(summary, r'lock "queues", held by thread \d+ "reset"')
        self.assertRegex(summary, r'lock "page tables", held by thread \d+ "evict"')

    def test_stack_overflow(self):
        found = self.plant("stack-overflow", -SIGSEGV)
        self.assertRegex(found["summary"], "^Stack overflow: thread .* crashed with SIGSEGV in launch_graph")
        self.assertRegex(self.text, r"\d{3} more times")

    def test_overrun(self):
        found = self.plant("overrun")
        self.assertRegex(found["summary"], r'^Overrun: .* just past the end of buffer \S+ "batch", .* "softmax"')
        self.assertEqual((found["address"]["spans"], found["address"]["verdict"]), ([], "past_end"))


class Crashes(Explaining):
    def test_without_spans_it_gives_the_rest_and_says_how_to_add_them(self):
        address = int(self.trouble("freed", -SIGSEGV).out)
        found = self.explain(self.dumps)
        self.assertEqual((found["end"]["signal"], found["address"]["value"], found["open"]), (SIGSEGV, address, []))
        self.assertRegex(found["frames"][0]["function"], "^touch")
        self.assertEqual(self.only(found["threads"])["state"], "crashed")
        self.assertIn("UtraceDeclareSpan", self.text)
        schema = self.work / "spans.yaml"
        schema.write_text("spans: {buffer: {begin: map, end: unmap, key: address, range: [address, bytes]}}")
        self.assertRegex(self.explain("--schema", schema, self.dumps)["summary"], "^Use after free")
        schema.write_text("spans: {buffer: {begin: mapp, end: unmap, key: address}}")
        utrace("explain", "--schema", schema, self.dumps, statuses=(1,))

    def test_earlier_tenant_of_the_address_is_left_out(self):
        address = int(self.trouble("freed", -SIGSEGV, WITH_SPANS=1).out)
        found = self.explain(self.dumps)["address"]
        self.assertEqual((found["verdict"], self.only(found["spans"])["size"], found["user"]["key"]), ("freed", 65536, 2))
        self.assertEqual([record["struct"] for record in found["records"]], ["map", "start", "unmap"])
        for spelling in hex(address - 200), str(address - 200), f"{address - 200:016X}":
            asked = self.explain("--address", spelling, self.dumps)["address"]
            self.assertEqual((asked["value"], asked["verdict"]), (address - 200, "in_use"))
            self.assertNotIn("end", self.only(asked["spans"]))
        for wrong in "", "-1", "0xg", "0x" + "f" * 17:
            utrace("explain", "--address", wrong, self.dumps, statuses=(2,))

    def test_overrun_into_what_was_freed_is_no_use_after_free(self):
        self.trouble("overrun", -SIGSEGV, WITH_SPANS=1)
        self.assertRegex(self.explain(self.dumps)["summary"], "^Overrun: .* 4 bytes past the end")

    def test_null_pointer_also_when_the_hosts_handler_aborts(self):
        for name, status, crash in self.each(("null", -SIGSEGV, 1), ("abort", -SIGABRT, 0)):
            self.trouble(name, status, UTRACE_CRASH=crash)
            self.assertRegex(self.explain(self.dumps, self.rings)["summary"], "^Null pointer: .* in touch.* 0x18")

    def test_ring_file_alone_has_the_fault_and_says_where_the_stack_is(self):
        self.trouble("null", -SIGSEGV)
        found = self.explain(self.rings)
        self.assertEqual((found["address"]["value"], found["frames"]), (24, []))
        self.assertIn("stack", self.gaps)

    def test_crowd_fits_the_page_and_a_filter_changes_no_conclusion(self):
        self.trouble("crowd", -SIGSEGV, WITH_SPANS=1)
        found = self.explain(self.dumps)
        self.assertEqual((len(found["threads"]), len(found["open"])), (101, 502))
        self.assertRegex(self.text, "(?s); crashed.* more threads")
        self.assertNotIn("more threads", utrace("explain", "--all", self.dumps))
        tid = found["threads"][7]["tid"]
        narrow = self.explain("--tid", str(tid), self.dumps)
        self.assertEqual((narrow["summary"], len(narrow["open"])), (found["summary"], 5))
        self.assertEqual(len(self.only(narrow["threads"])["last"]), 3)


class OtherEnds(Explaining):
    def test_each_process_gets_its_own_end_and_the_worst_comes_first(self):
        for name, status in ("none", 0), ("killed", -SIGKILL), ("null", -SIGSEGV), ("fail", 3):
            last = self.trouble(name, status, UTRACE_KEEP="always")
        ends = [json.loads(line)["end"] for line in utrace("explain", "--format", "json", self.rings).splitlines()]
        self.assertEqual([(end["kind"], end["exit_status"]) for end in ends],
                         [("crashed", None), ("exited", 3), ("killed", None), ("exited", 0)])
        self.assertRegex(utrace("explain", self.rings), "(?s)^Null pointer.*3 more.*exited with status 3")
        self.assertEqual(self.explain("--pid", str(last.pid), self.rings)["summary"], "The process exited with status 3.")
        utrace("explain", "--pid", "1", self.rings, statuses=(1,))


class Ranks(Explaining):
    def test_verdict_comes_first_and_then_the_suspect_alone(self):
        roles = self.work / "roles.yaml"
        roles.write_text(ROLES)
        for rank in range(4):
            self.play("run=tp:50" + " issue=tp:0" * (rank != 2), 1, program=[RANK], RANK=rank, WORLD_SIZE=4)
        text = utrace("explain", "--schema", roles, self.rings)
        self.assertEqual(text.splitlines()[0], utrace("diagnose", "--schema", roles, self.rings).splitlines()[0])
        self.assertEqual(re.findall(r"^End: .* rank (\d)", text, re.MULTILINE), ["2"])
        self.assertLessEqual(len(text.splitlines()), 50)
        for choice, rank in ((), 2), (("--rank", "3"), 3):
            lines = utrace("explain", "--format", "json", *choice, "--schema", roles, self.rings).splitlines()
            verdict, page = map(json.loads, lines)
            self.assertEqual((verdict["verdict"], page["rank"]), ("behind", rank))


class Hangs(Explaining):
    def hang(self):
        if EMULATED:
            self.skipTest("/proc shows the emulator's threads")
        self.pid = str(self.meet(self.start("deadlock", program=[HOST])))
        for _ in range(1000):
            shutil.rmtree(self.dumps, ignore_errors=True)
            utrace("dump", "-o", self.dumps, self.pid)
            if all(thread["system_call"] == "futex" for thread in self.explain(self.dumps)["threads"]) and \
                    self.text.startswith("Deadlock"):
                return
            time.sleep(0.01)
        self.fail(self.text)

    def test_mutexes_show_a_deadlock_with_no_span_and_no_ptrace(self):
        self.hang()
        threads = self.explain(self.dumps)["threads"]
        self.assertEqual([thread["state"] for thread in threads], ["sleeping"] * 3)
        self.assertEqual([thread["waits_for"] for thread in threads], [threads[1]["tid"], threads[0]["tid"], None])
        self.assertIn('right\033[2J"', [thread["name"] for thread in threads])
        self.assertNotIn("\033", self.text)
        if not shutil.which("strace"):
            self.skipTest("needs strace")
        traced = subprocess.run(["strace", "-fqq", "-e", "trace=ptrace", "-e", "signal=none", "-o", self.work / "calls",
                                 BUILD / "utrace", "dump", "-o", self.dumps, self.pid], capture_output=True,
                                env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual((traced.returncode, (self.work / "calls").read_text()), (0, ""))

    def test_stacks_and_the_process_goes_on_as_it_was(self):
        self.hang()
        for sent, state in ("CONT", "sleeping"), ("STOP", "stopped"):
            subprocess.run(["kill", f"-{sent}", self.pid], check=True)
            for _ in range(1000):
                utrace("dump", "--stacks", "-o", self.dumps, self.pid)
                threads = self.explain(self.dumps)["threads"]
                if {thread["state"] for thread in threads} == {state}:
                    break
            self.assertEqual([any(frame["function"] == name for frame in thread["frames"])
                              for thread, name in zip(threads, ("take_both", "take_both", "main"))], [True] * 3)
            self.assertEqual({(thread["state"], thread["frames_end"]) for thread in threads}, {(state, "outermost")})
        utrace("dump", "-o", self.dumps, self.pid)
        self.assertEqual(self.explain(self.dumps)["end"]["kind"], "stopped")

    def test_without_the_right_to_ptrace_the_dump_is_still_written(self):
        if not shutil.which("strace"):
            self.skipTest("needs strace")
        self.hang()
        refused = subprocess.run(["strace", "-fqq", "-o", "/dev/null", "-e", "inject=ptrace:error=EPERM", BUILD / "utrace",
                                  "dump", "--stacks", "-o", self.work / "bare", self.pid], capture_output=True, text=True,
                                 env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(refused.returncode, 0)
        self.assertIn("lacks the stacks of 3 of its 3 threads", refused.stderr)
        self.assertEqual(len(info(self.work / "bare")), 1)
        self.assertRegex(self.explain(self.work / "bare")["summary"], "^Deadlock")


if __name__ == "__main__":
    main()
