"""The page of `utrace report --html` in Chromium and Firefox. Its figures are held against sums of `--folded`."""
import json
import os
import random
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from browser import Chromium, Firefox
from perf_data import BASIC, CALLCHAIN, ID, IN_USER, Recording, hiperf, stack
from report_case import BUILD, Case

HOSTILE = "</script><!--<img src=x onerror=\"document.title='lost'\">"
MODULES = {"/app": ["main", "load", "Parse", "operator new", HOSTILE], "/lib/libgpu.so": ["submit", "wait", "long_" * 30]}
MODULE_OF = {name: path for path, names in MODULES.items() for name in names}
THREADS = [(12, 12, "app"), (12, 123, "worker"), (123, 124, "worker")]
ALL_KEYS = "comm,pid,tid,dso,func"


def random_recording(seed):
    """With recursion, two events, and ids that are parts of each other."""
    made, chance = Recording(timed=False), random.Random(seed)
    for config, name in enumerate(["cycles", "instructions"]):
        made.event(name, BASIC | CALLCHAIN | ID, config=config)
    made.embed({path: [(0x100 * index, 0x100, name) for index, name in enumerate(names)] for path, names in MODULES.items()})
    addresses = [0x1008 + 0x1000 * number + 0x100 * index for number, names in enumerate(MODULES.values()) for index in range(len(names))]
    for pid, tid, name in THREADS:
        made.comm(pid, tid, name)
        for number, path in enumerate(MODULES):
            made.mmap(pid, 0x1000 + 0x1000 * number, 0x1000, path)
    for _ in range(120):
        pid, tid, _ = chance.choice(THREADS)
        made.sample(0, chance.randrange(1, 5000), pid, tid, event=chance.randrange(2),
                    chain=[IN_USER, *chance.choices(addresses, k=chance.randrange(4)), addresses[0]])
    return made


def recording(parse, render, other=10, event="hw-cpu-cycles"):
    made = hiperf(names=["main", "load", "parse", "render", "other"], event=event)
    for weight, functions in (parse, (0, 1, 2)), (10, (0, 1)), (render, (0, 3)), (other, (0, 4)):
        made.sample(0, weight, chain=stack(*functions))
    return made


def numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(r"[-+]?\d[\d,]*(?:\.\d+)?", text)]


class Folded:
    """One event's stacks, each as (values of the leading keys, functions, a weight for each side)."""

    def __init__(self, text, event, keys, sides):
        self.stacks = []
        for path, *weights in (line.rsplit(" ", sides) for line in text.splitlines()):
            first, *names = path.split(";")
            if first == event:
                self.stacks.append((dict(zip(keys, names)), names[len(keys):], [int(weight) for weight in weights]))
        self.whole = self.weigh(lambda *_: True)

    def weigh(self, takes):
        return [sum(weights[side] for values, names, weights in self.stacks if takes(values, names))
                for side in range(len(self.stacks[0][2]))]

    def shares(self, weights):
        return [100 * weight / whole for weight, whole in zip(weights, self.whole)]

    def figures(self, weights):
        """As the page writes them: each side's share and weight, and in a diff the change."""
        shares = self.shares(weights)
        return [figure for pair in zip(shares, weights) for figure in pair] + [shares[-1] - shares[0]] * (len(shares) - 1)

    def self_and_total(self, matches):
        return (self.weigh(lambda values, names: matches(values, names[-1])),
                self.weigh(lambda values, names: any(matches(values, name) for name in names)))


class Page:
    @classmethod
    def setUpClass(cls):
        if not shutil.which(cls.program):
            raise unittest.SkipTest(f"{cls.program} is not installed")
        cls.browser = cls.kind()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertIsNone(self.browser.evaluate("document.body.dataset.error ?? null"))

    def open(self, data, *options, **expected):
        self.report(data, "--html", *options, **expected)
        self.browser.open(Path("perf.html").resolve().as_uri())

    def text(self, selector):
        return "".join(self.browser.each(selector, "e.closest('[hidden]') ? '' : e.textContent"))

    def choose(self, name, value):
        self.browser.each(f"#{name}", f"(e.value = {json.dumps(value)}, e.dispatchEvent(new Event(e.oninput ? 'input' : 'change')))")

    def table(self):
        titles = self.browser.each("#headings th", "e.textContent")
        return [dict(zip(titles, cells)) for cells in self.browser.each("#rows tr", "[...e.cells].map(cell => cell.textContent)")]

    def widths(self):
        return dict(self.browser.each(".frame", "[e.textContent, Math.round(100 * e.offsetWidth / e.offsetParent.clientWidth)]"))

    def assert_figures(self, text, expected):
        found = numbers(text)
        self.assertTrue(len(found) == len(expected) and all(abs(a - b) < 0.00501 for a, b in zip(found, expected)), (text, expected))

    def check_table(self, folded):
        rows = self.table()
        keys = list(folded.stacks[0][0])
        self.assertCountEqual([(*(row[key] for key in keys), row["func"]) for row in rows],
                              {(*values.values(), name) for values, names, _ in folded.stacks for name in names})
        for row in rows:
            self.assertEqual(row["dso"], MODULE_OF[row["func"]])
            both = folded.self_and_total(lambda values, name, row=row: name == row["func"] and values.items() <= row.items())
            for measure, weights in zip(("self", "total"), both):
                titles = [f"{measure}{word}{side}" for side in ([""] if len(weights) == 1 else [" before", " after"])
                          for word in ("", " count")] + [f"{measure} change"] * (len(weights) - 1)
                self.assert_figures(" ".join(row[title] for title in titles), folded.figures(weights))

    def check_flame(self, folded):
        frames = self.browser.each(".frame", "[parseInt(e.style.top) / 18, parseFloat(e.style.left), parseFloat(e.style.width), e.title]")
        self.assertGreater(len(frames), 40)
        for depth, left, width, title in frames:
            middle = left + width / 2
            path = [other[3].split(": ", 1)[1] for other in sorted(frames) if 0 < other[0] <= depth and 0 < middle - other[1] < other[2]]
            own = folded.weigh(lambda values, names, path=path: [*values.values(), *names] == path)
            total = folded.weigh(lambda values, names, path=path: [*values.values(), *names][:len(path)] == path)
            self.assert_figures(title.split(": ")[0], folded.figures(own) + folded.figures(total))
            self.assertAlmostEqual(width, folded.shares(total)[-1], 2)

    def check_matched(self, folded, matches):
        own, total = folded.self_and_total(matches)
        self.assertRegex(self.text("#matched"), "^Matches: self .*; total ")
        self.assert_figures(self.text("#matched"), folded.figures(own) + folded.figures(total))
        title = "self count" if len(own) == 1 else "self count after"
        self.assertEqual(sum(numbers(row[title])[0] for row in self.table()), own[-1])

    def check_neighbours(self, folded, chosen):
        self.assertIn(chosen, self.text("#chosen"))
        own, total = folded.self_and_total(lambda _, name: name == chosen)
        self.assert_figures(self.text("#chosen-figures"), folded.figures(own) + folded.figures(total))
        for table, order in ("#callers", 1), ("#callees", -1):
            found = {cells[-1]: cells[:-1] for cells in self.browser.each(f"{table} tbody tr", "[...e.cells].map(c => c.textContent)")}
            for name in MODULE_OF:
                weights = folded.weigh(lambda _, names, call=(name, chosen)[::order]: call in zip(names, names[1:]))
                figures = folded.figures(weights) if any(weights) else []
                self.assert_figures(" ".join(found.pop(name, [])), figures if len(weights) == 1 else figures[::2])
            self.assertEqual(found, {})

    def test_every_figure_is_that_of_the_folded_stacks(self):
        self.open(random_recording(1))
        lines = self.report(None, "--folded", "--sort", ALL_KEYS)
        for number, event in (1, "instructions"), (0, "cycles"):
            self.choose("event", number)
            folded = Folded(lines, event, ["comm", "pid", "tid"], 1)
            self.assertEqual(numbers(self.text("#totals"))[-1], folded.whole[0])
            self.check_table(folded)
            self.check_flame(Folded(self.report(None, "--folded"), event, ["comm"], 1))
        for query, matches in [
            ("  PARSE ", lambda _, name: name == "Parse"),
            (" / ^(parse|LOAD)$ / ", lambda _, name: name in ("Parse", "load")),
            ("operator   new", lambda _, name: name == "operator new"),
            ("/operator   new/", lambda _, name: name == "operator new"),
            ("libgpu", lambda _, name: MODULE_OF[name] != "/app"),
            ("123", lambda values, _: "123" in values.values()),
            (" Func = LOAD ", lambda _, name: name == "load"),
        ]:
            self.choose("search", query)
            self.check_matched(folded, matches)
        for name, matches in [("/lib/libgpu.so", lambda _, name: MODULE_OF[name] != "/app"),
                              ("12", lambda values, _: values["pid"] == "12"), (HOSTILE, lambda _, name: name == HOSTILE)]:
            self.choose("search", "")
            self.browser.click("#rows button", name)
            self.check_matched(folded, matches)
        self.check_neighbours(folded, HOSTILE)
        self.browser.click("#callers button", "main")
        self.check_neighbours(folded, "main")
        self.assertEqual(self.browser.evaluate("[document.title, document.images.length]"), ["utrace report: perf.data", 0])

    def test_every_figure_of_a_diff(self):
        Path("later").write_bytes(random_recording(3).file())
        self.open(random_recording(2), "--diff", "later")
        folded = Folded(self.report(None, "--folded", "--diff", "later"), "cycles", ["comm"], 2)
        self.check_table(folded)
        self.check_flame(folded)
        self.choose("search", "func=wait")
        self.check_matched(folded, lambda _, name: name == "wait")
        self.check_neighbours(folded, "wait")

    def test_hidden_frames_count(self):
        self.open(recording(30, 48, 12), "--call-stack-limit-percent", "20", "--limit-percent", "20")
        self.assertNotIn("other", self.widths())
        self.assertEqual([row["func"] for row in self.table()], ["render", "parse", "load", "main"])
        self.choose("search", "other")
        self.assertEqual(self.text("#matched"), "Matches: self 12.00% (12); total 12.00% (12)")
        self.assertIn("--limit-percent hides 1 of the rows", self.text("#left-out"))

    def test_a_diff_is_coloured_as_its_table(self):
        """`load` grew most by itself while its frame shrank, and `render` only lost share."""
        later = recording(0, 40, 60)
        later.sample(0, 60, chain=stack(0, 1))
        Path("later").write_bytes(later.file())
        self.open(recording(40, 40), "--diff", "later")

        def redness():
            colours = self.browser.each(".frame", "[e.textContent, getComputedStyle(e).backgroundColor]")
            return {name: numbers(colour)[0] - numbers(colour)[2] for name, colour in colours}

        def check(title):
            for row in self.table():
                change, red = numbers(row[title])[0], redness().get(row["func"])
                self.assertTrue(red is None or (change > 0, change < 0) == (red > 0, red < 0), (row, red))

        self.assertEqual((self.table()[0]["func"], self.table()[0]["self change"]), ("load", "+31.18%"))
        check("self change")
        before = redness()
        self.browser.click("#rows button", "load")
        self.assertEqual((redness(), self.text(".match")), (before, "load"))
        self.choose("search", "")
        self.browser.click("th button", "total change")
        check("total change")
        self.assertIn("total change", self.text("#legend"))
        self.choose("changes", "absolute")
        check("total change")
        self.assertEqual({row["func"]: row["self change"] for row in self.table()},
                         {"main": "+0", "load": "+60", "other": "+50", "render": "+0", "parse": "-40"})

    def test_the_address_holds_the_view(self):
        Path("later").write_bytes(random_recording(3).file())
        self.open(random_recording(2), "--diff", "later")

        def seen():
            return (self.browser.each("select, input", "e.value"), self.browser.each(".frame", "[e.className, e.title, e.style.cssText]"),
                    self.table(), self.text("#matched, #neighbours, #totals, [aria-sort]"))

        def type_search():
            self.browser.click("#search")
            self.browser.type("/a|#&%/")

        views = [seen()]
        for step in [lambda: self.choose("event", 1), lambda: self.browser.click(".frame", "worker"), lambda: self.choose("side", 0),
                     lambda: self.browser.click("th button", "func"), lambda: self.choose("changes", "absolute"), type_search]:
            step()
            self.assertNotIn(seen(), views)
            views.append(seen())
        self.assertEqual((self.widths()["worker"], self.text(".outer")), (100, "all"))
        address = self.browser.evaluate("location.href")
        for view in reversed(views[:-1]):
            self.browser.back()
            self.assertEqual(seen(), view)
        self.browser.open(address)
        self.assertEqual(seen(), views[-1])
        self.browser.open(address.split("#")[0] + "#event=7&zoom=99999&side=-1&sort=none&changes=x")
        self.assertEqual(seen(), views[0])

    def test_a_search_says_what_is_wrong(self):
        self.open(recording(30, 40))
        for query, message in ("/(/", "^That is not a valid pattern: ."), ("absent", r"^Nothing matches\.$"), ("  ", "^$"):
            self.choose("search", query)
            self.assertRegex(self.text("#matched"), message)
            self.assertEqual(len(self.table()), 0 if query.strip() else 5)

    def test_keyboard(self):
        self.open(recording(30, 40))

        def focused():
            return self.browser.evaluate("document.activeElement.textContent")

        self.browser.click("#search")
        for key, name in [("Tab", "all"), ("ArrowDown", "app"), ("ArrowDown", "main"), ("ArrowDown", "load"), ("ArrowRight", "other"),
                          ("Enter", "other"), ("ArrowUp", "main"), ("Escape", "main"), ("Tab", "self"), ("Tab", "total"),
                          ("Enter", "total")]:
            self.browser.press(key)
            self.assertEqual(focused(), name)
            if (key, name) == ("Enter", "other"):
                self.assertEqual(self.widths(), {"all": 100, "app": 100, "main": 100, "other": 100})
        self.assertEqual([row["func"] for row in self.table()], ["main", "render", "load", "parse", "other"])
        self.browser.each("#rows tr:nth-child(2) td:nth-child(3) button", "e.focus()")
        self.browser.press("Enter")
        self.assertEqual((focused(), len(self.table())), ("render", 1))


class InFirefox(Page, Case):
    program, kind = "firefox-esr", Firefox


class InChromium(Page, Case):
    program, kind = "chromium", Chromium

    def tearDown(self):
        super().tearDown()
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown") + self.browser.seen("Log.entryAdded"), [])
        self.assertEqual([seen["request"]["url"] for seen in self.browser.seen("Network.requestWillBeSent")],
                         [Path("perf.html").resolve().as_uri()])

    def test_an_empty_report_says_why(self):
        other = Recording().event("faults", kind=1, config=2)
        other.sample(0x10)
        Path("other").write_bytes(other.file())
        for data, options, message in [
            (recording(30, 40), ["--funcs", "none"], "The filters leave none of the 4 samples."),
            (hiperf(), [], "perf.data has no samples of hw-cpu-cycles."),
            (hiperf(), ["--diff", "other"], "perf.data and other have no event in common."),
        ]:
            self.open(data, *options, says="^")
            self.assertEqual((self.text("#empty"), self.text("main")), (message, ""))

    def test_many_rows_and_narrow_frames(self):
        made = hiperf()
        for offset in range(450):
            made.sample(0x9000 + offset)
        self.open(made)
        self.assertEqual((len(self.table()), list(self.widths())), (50, ["all", "app"]))
        self.browser.click("#more")
        self.assertEqual(len(self.table()), 450)
        self.browser.evaluate("scrollTo(0, 0)")
        box, = self.browser.each("#picture", "e.getBoundingClientRect().toJSON()")
        self.browser.click_at(box["x"] + box["width"] * 16.5 / 450, box["bottom"] - 5)
        self.assertEqual(self.widths(), {"all": 100, "app": 100, "/app+0x8010": 100})

    def test_times_have_units(self):
        made = Recording().event("cpu-clock", kind=1)
        made.sample(0x10, 1_500_000)
        self.open(made)
        self.assertEqual((self.table()[0]["self time"], self.text("#totals")), ("1.500 ms", "1 samples, in all 1.500 ms"))

    def test_slices(self):
        program = BUILD / "tests/programs/report_records"
        if not program.exists():
            self.skipTest("the runtime is not built")
        subprocess.run([program], env={**os.environ, "UTRACE_DIR": "dumps", "UTRACE_RING_DIR": "rings"}, check=True, capture_output=True)
        self.open(None, "dumps", "--weight", "duration", "--slices", "step,upload")
        self.assertEqual([[row[title] for title in ("slice", "count", "total time", "longest", "self time")] for row in self.table()],
                         [["step", "10", "10.000 µs", "1.000 µs", "7.000 µs"], ["upload", "10", "3.000 µs", "300 ns", "3.000 µs"]])
        self.browser.click("#rows button", "step")
        self.assertEqual(self.text("#matched"), "Matches: self 70.00% (7.000 µs); total 100.00% (10.000 µs)")

    def test_a_phone_in_the_dark(self):
        self.browser.call("Emulation.setDeviceMetricsOverride", width=400, height=800, deviceScaleFactor=1, mobile=False)
        self.browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
        self.addCleanup(self.browser.call, "Emulation.clearDeviceMetricsOverride")
        self.addCleanup(self.browser.call, "Emulation.setEmulatedMedia", features=[])
        Path("later").write_bytes(random_recording(3).file())
        for options, name_column in ([], 3), (["--diff", "later"], 4):
            self.open(random_recording(1), *options)
            self.browser.click(".frame", "main")
            self.assertEqual(self.text(f"#headings th:nth-child({name_column})"), "func")
            self.assertLessEqual(max(self.browser.each(f"#rows td:nth-child({name_column})", "e.getBoundingClientRect().right")), 400)
            self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 400)
            styles = self.browser.each(".frame", "(s => [s.color, s.backgroundColor, s.opacity])(getComputedStyle(e))")
            self.assertEqual(len(self.browser.each(".outer", "0")), 2)
            for *colours, opacity in styles:
                dark, light = sorted(sum(part * (value / 255) ** 2.2 for part, value in zip((0.2126, 0.7152, 0.0722), numbers(colour)))
                                     for colour in colours)
                self.assertTrue((light + 0.05) / (dark + 0.05) >= 4.5 and opacity == "1", colours)


if __name__ == "__main__":
    unittest.main(verbosity=2)
