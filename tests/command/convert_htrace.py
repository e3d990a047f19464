"""`utrace convert` and `utrace info` on hiprofiler traces that the test writes."""
import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from htrace import (SCHED_SWITCH, batch, encode, event, header, mark, numbered, record, section, stats, symbol,
                    trace, varint)

SECOND = 10**9
KERNEL = 0xFFFFFFC010000000


def utrace(*arguments, stdin=b""):
    done = subprocess.run([os.environ["UTRACE_BUILD"] + "/utrace", *arguments], input=stdin, capture_output=True)
    done.out, done.err = done.stdout.decode(), done.stderr.decode()
    done.lines = done.out.split("\n")[11:-1]
    done.bodies = [line.partition(": ")[2] for line in done.lines]
    done.marks = [body.replace("tracing_mark_write: ", "") for body in done.bodies]
    return done


def marks(*texts, cpu=0, start=SECOND):
    return batch(cpu, [mark(start + 1000 * i, text) for i, text in enumerate(texts)])


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, "/")
        os.chdir(folder.name)

    def convert(self, data, *options, status=0, says=None):
        Path("in").write_bytes(data)
        done = utrace("convert", "-i", "in", "-o", "-", *options)
        self.assertEqual(done.returncode, status, done.err)
        self.assertRegex(done.err, says or r"\A\Z")
        return done

    def bodies(self, events, *options, more=(), says=None):
        events = [event(SECOND, kind, body) for kind, body in events]
        return self.convert(trace([batch(0, events)], list(more)), *options, says=says).bodies


class Layout(Case):
    def counts(self, *results):
        return self.convert(trace(*results)).out.split("\n")[2].split(":", 1)[1]

    def test_header_counts(self):
        events = [marks("a", "b")]
        self.assertEqual(self.counts([stats(0, [1, 2])], events, [stats(1, [6, 10])]), "          13/2           #P:  2")
        self.assertEqual(self.counts([stats(0, [5, 5, 5])], events), "           2/2           #P:  3")
        self.assertEqual(self.counts([stats(0, [9])], events, [stats(1, [3])]), "           2/2           #P:  1")
        self.assertEqual(self.counts(events, [stats(1, [2**40])]), "     1099511627776/2     #P:  1")
        self.assertEqual(self.counts([marks("a", cpu=1200), stats(0, [0])]), "           1/1           #P:1201")

    def test_columns(self):
        data = trace([batch(3, [
            mark(999, "a", pid=0, comm="swapper/3", flags=0x01, preempt=0x10),
            mark(SECOND + 1999, "b", pid=99999, comm="", tgid=12, flags=0x26, preempt=0x1b),
            mark(2**63 + 5000, "c", pid=100000, comm="longer than sixteen", tgid=100000, flags=0x58),
            mark(2**64 - 1, "d", pid=5, comm="two\nlines", flags=0x38),
        ])])
        self.assertEqual(self.convert(data, "-g", "-f").lines, [
            "          <idle>-0     (-----) [003] d..0 0.000000: tracing_mark_write: a",
            "           <...>-99999 (   12) [003] XN.b 1.000001: tracing_mark_write: b",
            "longer than sixteen-100000 (100000) [003] ..Z. 9223372036.854780: tracing_mark_write: c",
            "      two\\nlines-5     (-----) [003] .pH. 18446744073.709551: tracing_mark_write: d",
        ])
        self.assertEqual(self.convert(data).lines[1],
                         "           <...>-99999 (-----) [003] .... 1.000001: tracing_mark_write: b")

    def test_threads_named_apart_from_their_events(self):
        events = [mark(1, "a", pid=8, comm=""), mark(2, "b", pid=8, comm="own"), mark(3, "c", pid=9, comm="")]
        lines = self.convert(trace([batch(0, events)], [(8, numbered(8, "listed"))])).lines
        self.assertEqual([line.split()[0] for line in lines], ["listed-8", "own-8", "<...>-9"])

    def test_one_event_is_one_line(self):
        texts = ["end\n", "a\nb\n\n", "\x1b[2J\r", "caf\u00e9", b"\xff\0", "x" * 300000]
        self.assertEqual(self.convert(trace([marks(*texts)])).marks,
                         ["end", "a\\nb\\n", "\\x1b[2J\\r", "caf\u00e9", "\\xff\\x00", texts[-1]])

    def test_merge_keeps_each_cpus_order_and_the_lower_wins_a_tie(self):
        generator = random.Random(7)
        queues, results = {cpu: [] for cpu in (0, 1, 2, 5, 300)}, []
        for number in range(400):
            cpu = generator.choice(list(queues))
            events = [(number * 10 + generator.randrange(40), f"{number}.{i} " + "x" * generator.randrange(900))
                      for i in range(generator.randrange(12))]
            queues[cpu] += events
            results.append([batch(cpu, [mark(time, text) for time, text in events])])
        expected = []
        while any(queues.values()):
            expected.append(queues[min((queue[0][0], cpu) for cpu, queue in queues.items() if queue)[1]].pop(0)[1])
        self.assertEqual(self.convert(trace(*results)).marks, expected)
        self.assertEqual(self.convert(trace([part for result in results for part in result])).marks, expected)

    def test_stats(self):
        data = trace([stats(0, [1, 1], overrun=2), batch(1, [mark(1, "a")], overwritten=4), stats(1, [1, 9], overrun=7)])
        on_stderr = self.convert(data, "--stats", says="1 events")
        self.assertEqual(on_stderr.marks, ["a"])
        rows = [row.split() for row in utrace("convert", "--stats", "-i", "in", "-o", "out").out.splitlines()[1:]]
        self.assertEqual(dict(zip(rows[0], rows[2])), {"CPU": "1", "events": "1", "read": "8", "overrun": "5",
                         "commit-overrun": "0", "dropped": "0", "overwritten": "4", "left": "0"})


class Bodies(Case):
    def test_kernel_style(self):
        cases = [
            (2420, ("a b", 5, 120, 1, 2), "sched_wakeup: comm=a b pid=5 prio=120 target_cpu=002"),
            (2421, ("a", 5, -1, 1, 0), "sched_wakeup_new: comm=a pid=5 prio=-1 target_cpu=000"),
            (2422, ("a", 5, 9, 1, 1024), "sched_waking: comm=a pid=5 prio=9 target_cpu=1024"),
            (4002, (5, KERNEL + 0x1C, 1), "sched_blocked_reason: pid=5 iowait=1 caller=first+0x1c"),
            (4002, (5, 0x10, 0, "named"), "sched_blocked_reason: pid=5 iowait=0 caller=named"),
            (4002, (5, KERNEL + 2**24), "sched_blocked_reason: pid=5 iowait=0 caller=0xffffffc011000000"),
            (113, (1, 2, 3, 0, 1, 31, 16), "binder_transaction: transaction=1 dest_node=2 dest_proc=3 dest_thread=0 "
                                           "reply=1 flags=0x10 code=0x1f"),
            (119, (4,), "binder_transaction_received: transaction=4"),
            (114, (4, 80), "binder_transaction_alloc_buf: transaction=4 data_size=80 offsets_size=0 "
                           "extra_buffers_size=0"),
            (2004, (1, 2, 3), "cpu_frequency_limits: min=1 max=2 cpu_id=3"),
            (2000, ("ddr", 0, 1), "clock_disable: ddr state=0 cpu_id=1"),
            (2001, ("ddr", 1, 1), "clock_enable: ddr state=1 cpu_id=1"),
            (2002, ("ddr", 800, 1), "clock_set_rate: ddr state=800 cpu_id=1"),
            (1501, (9, 2), "irq_handler_exit: irq=9 ret=handled"),
            (1501, (9, 0), "irq_handler_exit: irq=9 ret=unhandled"),
            (1502, (0,), "softirq_entry: vec=0 [action=HI]"),
            (1503, (9,), "softirq_exit: vec=9 [action=RCU]"),
            (1504, (10,), "softirq_raise: vec=10 [action=0xa]"),
            (1400, ("Timer",), "ipi_entry: (Timer)"),
            (1401, ("",), "ipi_exit: ()"),
            (3102, (0xABC, KERNEL + 0x100), "workqueue_execute_start: work struct abc: function second"),
            (2005, (2**32 - 1, 1), "cpu_idle: state=4294967295 cpu_id=1"),
        ]
        symbols = [symbol(KERNEL + 0x100, "second"), symbol(KERNEL, "first"), symbol(0, "hidden")]
        self.assertEqual(self.bodies([(kind, numbered(*values)) for kind, values, _ in cases], more=symbols),
                         [text for _, _, text in cases])

    def test_task_states(self):
        states = {0: "R", 1: "S", 2: "D", 4: "T", 8: "t", 16: "X", 32: "Z", 64: "P", 128: "I", 256: "R+", 3: "S|D"}
        events = [(SCHED_SWITCH, numbered("a", 1, 120, state, "b", 2, 99)) for state in states]
        self.assertEqual(self.bodies(events), [
            f"sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state={letters} ==> next_comm=b next_pid=2 "
            "next_prio=99" for letters in states.values()])

    def test_plain(self):
        events = [(1109, numbered(KERNEL, "B|1|x\n")), (3102, numbered(1, KERNEL))]
        self.assertEqual(self.bodies(events, "--plain", more=[symbol(KERNEL, "first")]),
                         [f"print: ip={KERNEL} buf=B|1|x", f"workqueue_execute_start: work=1 function={KERNEL}"])

    def test_strange_fields_are_skipped(self):
        fixed = varint(9 << 3 | 1) + bytes(8) + varint(10 << 3 | 5) + bytes(4)
        body = encode([(1, "not a number"), (2, 77), (40, "unknown"), (2, "timer")]) + fixed
        self.assertEqual(self.bodies([(1500, body)]), ["irq_handler_entry: irq=0 name=timer"])
        extra = event(1, 1500, numbered(3)) + [(4, 1), (9000, b"\xff")]
        self.assertEqual(self.convert(trace([batch(0, [extra]), (30, "unknown")])).bodies,
                         ["irq_handler_entry: irq=3 name="])

    def test_unknown_kinds_are_named_and_counted(self):
        self.assertEqual(self.bodies([(5000, numbered(4, "a\nb")), (199, [])], says="2 events are of unknown kinds"),
                         ["unknown_5000: field1=4 field2=a\\nb", "unknown_199:"])

    def test_variants(self):
        events = [(2200, [(1, 9), (2, b"\x41\x42"), (2, 300)]), (300, numbered(1, 2**32 + 5)), (4025, numbered("vdd"))]
        cgroup = "cgroup_attach_task: dst_root=1 dst_id={} dst_level=0 pid=0 dst_path= comm="
        last = "regulator_enable_delay: name=vdd"
        base = ["sys_enter: id=9 args=AB", cgroup.format(5), last]
        later = ["sys_enter: id=9 args=65,66,300", cgroup.format(5), last]
        newest = [later[0], cgroup.format(2**32 + 5), last]
        self.assertEqual(self.bodies(events), base)
        for release, expected in {"5.10.97": later, "6.1.0": later, "6.6.22+": newest, "Linux 6.12": newest}.items():
            self.assertEqual(self.bodies(events, more=[(7, release)]), expected, release)
        for name, expected in {"base": base, "later": later, "Linux6.6": newest}.items():
            self.assertEqual(self.bodies(events, "--events", name, more=[(7, "6.6.0")]), expected, name)


class Framing(Case):
    records = [record([marks(f"{n}a", f"{n}b", f"{n}c", start=n * SECOND)]) for n in range(3)]
    body = b"".join(records)
    everything = [f"{n}{letter}" for n in range(3) for letter in "abc"]

    def test_plugins_are_matched_by_name(self):
        names = ["ftrace-plugin", "/system/lib/libftrace_plugin.z.so", "ftrace-plugin_config", "bytrace_plugin"]
        records = [record([marks(name)], name) for name in names] + [record(b"\xff\xff", "hitrace"), bytes(4)]
        self.assertEqual(self.convert(section(records)).marks, names[:2])

    def test_sections(self):
        perf_data = header(12, 0, bytes(32), content=1) + b"PERFILE2\0\0\0\0"
        data = section(self.records[:1]) + perf_data + section(self.records[1:])
        self.assertEqual(self.convert(data).marks, self.everything)
        self.assertEqual(self.convert(data[:-len(section(self.records[1:])) - 1], status=3, says="cut short").marks,
                         self.everything[:3])

    def test_headers_are_advice(self):
        size, digest = len(self.body), bytes(range(32))
        for head, warning in [(header(size, 3, digest), "digest does not match"),
                              (header(0, 0, bytes(32)), "interrupted"),
                              (header(size + 12, 3, digest), "first 64-bit writers"),
                              (header(size, 5, digest), "and 5 records, but it has"),
                              (header(len(self.records[0]), 1, digest), "and 1 records, but it has")]:
            done = self.convert(head + self.body, says=r"\Autrace: warning: in: .*" + warning + r".*\n\Z")
            self.assertEqual(done.marks, self.everything)

    def test_cuts(self):
        data = section(self.records)
        self.assertEqual(self.convert(data[:-len(self.records[2])], status=3, says="1 of its 3 records").marks,
                         self.everything[:6])
        self.assertEqual(self.convert(data[:-5], status=3, says="cut short in the record at byte").marks,
                         self.everything[:8])
        self.assertEqual(self.convert(data[:100], status=3, says="within its header").lines, [])

    def test_reading_goes_on_after_damage(self):
        first, second, third = self.records
        for middle, kept in [(struct.pack("<I", 2**31) + second[4:], "abc"), (struct.pack("<I", 40) + second[4:], "abc"),
                             (bytes(len(second)), ""), (b"\xff" * len(second), "")]:
            done = self.convert(section([first, middle, third]), status=3, says=f"damaged record at byte {1024 + len(first)}")
            self.assertEqual(done.marks, self.everything[:3] + ["1" + letter for letter in kept] + self.everything[6:])

    def test_a_bad_event_costs_only_itself(self):
        for bad in [b"\x08", event(2, 1109, b"\x12\x7f"), mark(2, "x" * 2**20)]:
            done = self.convert(trace([batch(0, [mark(1, "a"), bad, mark(3, "c")])]), status=3, says="1 events are lost")
            self.assertEqual(done.marks, ["a", "c"])
            self.assertIn(" 2/2 ", done.out)

    def test_cpu_limit(self):
        done = self.convert(trace([marks("a", cpu=8191), marks("b", cpu=8192)]), status=3, says="limit is 8192 CPUs")
        self.assertEqual(done.marks, ["a"])

    def test_no_events(self):
        done = self.convert(section([record([(1, 1)], "memory-plugin")]), says="warning: in: no ftrace events")
        self.assertEqual((done.out.count("\n"), done.lines), (11, []))

    def test_info(self):
        Path("in").write_bytes(section(self.records + [record([(1, 1)], "cpu\x1b")], clocks=(5 * SECOND, 0, 0, 0, 0, 0)))
        text = utrace("info", "in")
        self.assertEqual((text.returncode, text.err), (0, ""))
        for row in [r"records +4\n", "SHA-256 +matches", "boottime +5.000000000 s", "ftrace-plugin: 3 records",
                    r"cpu\\x1b: 1 record, 2 bytes", r"events +9\n"]:
            self.assertRegex(text.out, row)
        described = json.loads(utrace("info", "--format", "json", "in").out)
        self.assertEqual([plugin["records"] for plugin in described["plugins"]], [3, 1])
        self.assertEqual(described["sections"][0]["length"], os.path.getsize("in"))


class Command(Case):
    data = trace([marks("a")])

    def test_wrong_usage(self):
        for arguments in ["", "-i in", "-o out", "-i in -o", "-x -i in -o out", "--to svg -i in -o out",
                          "--clock tsc -i in -o out", "--events 7 -i in -o out"]:
            self.assertEqual(utrace("convert", *arguments.split()).returncode, 2, arguments)
        self.assertEqual(os.listdir(), [])

    def test_refusals_leave_the_output_alone(self):
        Path("out").write_text("earlier")
        for data, options, cause in [(b"OHOSPROG" + self.data[8:], [], 'wrong magic "OHOSPROG".*OHOSPROF'),
                                     (b"", [], "empty"), (b"\x1f\x8b\x08", [], "gzip"),
                                     (b"# tracer: nop\n", [], "ftrace text"),
                                     (self.data, ["--to", "perfetto"], "convert this to ftrace text")]:
            self.convert(data, "-o", "out", *options, status=1, says=cause)
            self.assertEqual(Path("out").read_text(), "earlier")
        self.convert(self.data, "-o", "out", "-i", "absent", status=3, says="absent: .*No such file")
        self.assertIn("# tracer", Path("out").read_text())

    def test_an_input_is_never_overwritten(self):
        os.symlink("in", "link")
        self.convert(self.data, "-o", "link", status=1, says="also an input")
        self.assertEqual(Path("in").read_bytes(), self.data)

    def test_files_and_pipes(self):
        expected = self.convert(self.data).out
        Path("~odd-name").write_text("x" * 9999)
        self.assertEqual(self.convert(self.data, "-o", "~odd-name").out, "")
        self.assertEqual(Path("~odd-name").read_text(), expected)
        for name in "-", "/dev/stdin":
            self.assertEqual(utrace("convert", "-i", name, "-o", "-", stdin=self.data).out, expected)
        self.convert(self.data, "-o", "/dev/full", status=1, says="No space left")

    def test_inputs_merge(self):
        Path("other").write_bytes(trace([marks("early", start=5), marks("late", cpu=1, start=2 * SECOND)]))
        done = self.convert(self.data, "-i", "other", "-i", "./in")
        self.assertEqual(done.marks, ["early", "a", "late"])
        self.assertRegex(done.out, r" 3/3 +#P:  2")

    def test_clocks(self):
        results = [stats(0, [0], clock="mono"), marks("a")]
        data = trace(results, clocks=(9 * SECOND, 0, 0, 4 * SECOND, 0, 0))
        self.assertIn(" 1.000000: ", self.convert(data).out)
        self.assertIn(" 1.000000: ", self.convert(data, "--clock", "mono").out)
        self.assertIn(" 6.000000: ", self.convert(data, "--clock", "boot").out)
        readings = [(6, numbered(1, numbered(3, 5000))), (6, numbered(4, numbered(1)))]
        self.assertIn(" 3.000005: ", self.convert(trace(results, readings), "--clock", "boot").out)
        self.convert(trace(results), "--clock", "boot", says="try --clock mono")

    def test_the_kernels_own_text_merges_in(self):
        text = ("# tracer: nop\n#\n# entries-in-buffer/entries-written: 3/10   #P:6\n\n"
                "  kworker/u8:1-1-44  [005] d.h2.  0.500000: irq_handler_entry: irq=1 name=x\n"
                "CPU:5 [LOST 7 EVENTS]\n"
                "   a b-45   (    44) [001] ....   1.000000001: <stack trace>\n => f\n => g\n"
                "   <idle>-0  (-------) [000]  2.25: cpu_idle: state=1 cpu_id=0\n")
        for saved in text, "\ufeff" + text.replace("\n", "\r\n"), text.rstrip():
            Path("text").write_bytes(saved.encode())
            done = self.convert(self.data, "-g", "-f", "-i", "text")
            self.assertEqual(done.lines, [
                "  kworker/u8:1-1-44    (-----) [005] d.h2 0.500000: irq_handler_entry: irq=1 name=x",
                "            task-7     (-----) [000] .... 1.000000: tracing_mark_write: a",
                "             a b-45    (   44) [001] .... 1.000000: <stack trace>\\n => f\\n => g",
                "          <idle>-0     (-----) [000] .... 2.250000: cpu_idle: state=1 cpu_id=0"])
            self.assertRegex(done.out, r" 4/11 +#P:  6")


unittest.main(verbosity=2)
