"""The page of `utrace report --html`, in headless Chromium."""
import os
import sys
import unittest
from pathlib import Path

sys.path.insert(0, os.environ["UTRACE_SRC"] + "/tests/support")
from browser import Browser
from perf_data import hiperf, stack
from report_case import Case, need

need("chromium")
HOSTILE = "</script><!--<img src=x onerror=\"document.title='lost'\">"


def recording(parse, render, hostile):
    made = hiperf(names=["main", "load", "parse", "render", HOSTILE])
    for weight, functions in (parse, (0, 1, 2)), (10, (0, 1)), (render, (0, 3)), (hostile, (0, 4)):
        made.sample(0, weight, chain=stack(*functions))
    return made


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser("chromium")
        cls.addClassCleanup(cls.browser.close)

    def open(self, data, *options, **expected):
        self.report(data, "--html", *options, **expected)
        self.browser.open(Path("perf.html"))

    def tearDown(self):
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown") + self.browser.seen("Log.entryAdded"), [])
        self.assertEqual([seen["request"]["url"] for seen in self.browser.seen("Network.requestWillBeSent")],
                         [Path("perf.html").resolve().as_uri()])

    def functions(self):
        return self.browser.each("#rows td:last-child", "e.textContent")

    def widths(self):
        return dict(self.browser.each(".frame", "[e.textContent, Math.round(100 * e.offsetWidth / e.parentNode.clientWidth)]"))

    def test_table_sorts(self):
        self.open(recording(30, 40, 20))
        self.assertEqual(self.functions(), ["render", "parse", HOSTILE, "load"])
        self.assertEqual(self.browser.each("#rows tr:first-child td", "e.textContent"), ["40.00%", "40", "app", "1", "1", "/app", "render"])
        self.browser.click("th button", "func")
        self.assertEqual(self.functions(), [HOSTILE, "load", "parse", "render"])
        self.browser.click("th button", "func")
        self.assertEqual(self.functions(), ["render", "parse", "load", HOSTILE])
        self.assertEqual(self.browser.evaluate("[document.title, document.images.length]"), ["utrace report: perf.data", 0])

    def test_flame_graph_zooms(self):
        self.open(recording(30, 40, 20))
        whole = {"all": 100, "app": 100, "main": 100, "load": 40, "parse": 30, "render": 40, HOSTILE: 20}
        self.assertEqual(self.widths(), whole)
        self.browser.click(".frame", "load")
        self.assertEqual(self.widths(), {"all": 100, "app": 100, "main": 100, "load": 100, "parse": 75})
        self.browser.click("#reset")
        self.assertEqual(self.widths(), whole)

    def test_search(self):
        self.open(recording(30, 40, 20))
        self.browser.click("#search")
        self.browser.call("Input.insertText", text="/^(load|parse)/")
        self.assertEqual(self.browser.each(".match, #matched", "e.textContent"), ["40.00% in matching frames", "load", "parse"])
        self.assertEqual(self.functions(), ["parse", "load"])
        self.browser.click("td", "parse")
        self.assertEqual(self.browser.each(".match", "e.textContent"), ["parse"])

    def test_diff(self):
        Path("later").write_bytes(recording(60, 20, 10).file())
        self.open(recording(30, 40, 20), "--diff", "later")
        self.assertEqual(self.functions(), ["parse", "load", HOSTILE, "render"])
        self.assertEqual(self.browser.each("#rows tr:first-child .number", "e.textContent"), ["30.00%", "60.00%", "+30.00%", "30", "60"])
        colours = dict(self.browser.each(".frame", r"[e.textContent, e.style.background.match(/\d+/g).map(Number)]"))
        self.assertGreater(colours["parse"][0], colours["parse"][2])
        self.assertLess(colours["render"][0], colours["render"][2])
        self.assertEqual(self.widths()["parse"], 60)
        self.browser.each("#side", "(e.value = 0, e.dispatchEvent(new Event('change')))")
        self.assertEqual(self.widths()["parse"], 30)

    def test_many_rows_and_none(self):
        made = hiperf()
        for offset in range(600):
            made.sample(0x9000 + offset)
        self.report(made, "--html", "--funcs", "none")
        self.browser.open(Path("perf.html"))
        self.assertEqual((self.functions(), self.browser.seen("Runtime.exceptionThrown")), ([], []))
        self.open(None)
        self.assertEqual(len(self.functions()), 500)
        self.browser.click("#more")
        self.assertEqual(len(self.functions()), 600)


if __name__ == "__main__":
    unittest.main(verbosity=2)
