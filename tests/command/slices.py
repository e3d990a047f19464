#!/usr/bin/env python3
"""Slices with times of their own, tracks that differ only in id, and what wraps do to both, in every output."""
import os
import random
import re
import sys
import unittest
from collections import Counter

sys.path.insert(0, os.path.join(os.environ["UTRACE_SRC"], "tests/support"))
from span_case import Case


def random_tree(choose, name, begin, end, depth=0):
    """A slice as (name, begin, end, children). Children may share an edge with it, and with each other."""
    edges = sorted(choose.sample(range(begin, end + 1), min(choose.choice([0, 2, 3, 4]), end - begin + 1))) if depth < 3 else []
    spans = [span for span in zip(edges, edges[1:]) if span != (begin, end) and choose.random() < 0.8]
    return name, begin, end, [random_tree(choose, f"{name}_{n}", *span, depth + 1) for n, span in enumerate(spans)]


def walk(tree, path=""):
    yield path + tree[0], tree
    for child in tree[3]:
        yield from walk(child, f"{path}{tree[0]};")


def script_of(tree, track, order):
    name, begin, end, children = tree
    first, last = [f"begin {track} {begin * 1000} {name}"], [f"end {track} {end * 1000}"]
    inner = [line for child in (children[::-1] if order == "backwards" else children) for line in script_of(child, track, order)]
    return {"nested": first + inner + last, "children first": inner + first + last, "parents first": first + last + inner,
            "backwards": inner + last + first}[order]


class Slices(Case):
    def own_times(self, *options, **expected):
        """By the path of slices, less the thread before it and the function after it."""
        stacks = self.folded(None, "dumps", "--weight", "duration", *options, **expected)
        return {";".join(path.split(";")[1:-1]): weight for path, weight in stacks.items()}

    def exported(self, *queries):
        """The same queries on Perfetto's format and on ftrace text."""
        results = []
        for target in ("perfetto", "ftrace"):
            self.utrace("convert", "--to", target, "-o", target, "dumps")
            results.append(self.query(target, *queries))
        return results

    def test_any_order_of_recording_gives_the_same_slices(self):
        choose = random.Random(1)
        orders = ["nested", "children first", "parents first", "backwards"]
        trees = [(random_tree(choose, f"s{n}", 40 * n, 40 * n + 30), n if n % 5 else -1) for n in range(60)]
        overlapping = [(f"o{n}", 5000 + 20 * n, 5000 + 20 * n + choose.randrange(21, 90), []) for n in range(40)]
        self.record([line for n, (tree, track) in enumerate(trees) for line in script_of(tree, track, orders[n % 4])] +
                    [line for n, tree in enumerate(overlapping) for line in script_of(tree, -(n // 20), "nested")])
        slices = dict(item for tree, _ in trees for item in walk(tree))
        own = {path: 1000 * (end - begin - sum(child[2] - child[1] for child in children)) for path, (_, begin, end, children) in slices.items()}
        self.assertEqual({path: ns for path, ns in self.own_times().items() if ns and path[0] == "s"}, {path: ns for path, ns in own.items() if ns})

        durations = sorted([name, str(end - begin)] for name, begin, end, _ in [*slices.values(), *overlapping])
        # Starting Perfetto is slow, so the trace also holds counters of increments and tracks that differ in id.
        self.record("add 5;add 7;add -2", "dumps/.")
        self.record("add 1000;instants 5000;add 3;add 4", "dumps/.")
        perfetto, ftrace = self.exported(
            "select name, (dur + 500) / 1000 from slice where name glob '[so][0-9]*' order by name",
            "select name, value from counter join counter_track t on t.id = track_id order by ts",
            "select s.name, p.name from slice s join slice p on p.id = s.parent_id where s.name like 's%' order by 1",
            "select count(distinct track_id) from slice where name like 's%'")
        sums = [["bytes", "5"], ["bytes", "12"], ["bytes", "10"], ["bytes (partial sum)", "3"], ["bytes (partial sum)", "7"]]
        self.assertEqual(perfetto[:2], [durations, sums])
        self.assertEqual(ftrace[:2], [durations, sums])
        self.assertEqual(perfetto[2], sorted(path.split(";")[:-3:-1] for path in slices if ";" in path))
        self.assertEqual(perfetto[3], [[str(len({track for _, track in trees}))]])

    def test_work_that_is_queued_ahead(self):
        self.record("begin 0 0 a;begin 0 100 b;begin 0 300 c;thread 1;end 0 100;end 0 250;end 0 600")
        self.assertEqual(self.own_times(), {"a": 100, "b": 150, "c": 300})

    def test_overlapping_children_are_taken_from_their_parent_once(self):
        self.record("begin 0 0 layer;begin 0 0 gemm;end 0 300;begin 0 280 softmax;end 0 350;end 0 1000")
        self.assertEqual(self.own_times(), {"layer": 650, "layer;gemm": 300, "layer;softmax": 70})

    def test_tracks_that_differ_only_in_id(self):
        self.record("begin 0 0 k;end 0 100;begin 1 200 k;end 1 500;begin 1 600 k;end 1 900")
        self.assertEqual([row.split()[0::len(row.split()) - 1] for row in self.rows(None, "dumps", "--weight", "duration", "--sort", "track")],
                         [["600", "stream[1]"], ["100", "stream"]])
        self.assertEqual([record["track_id"] for record in self.json("decode")], [0, 0, 1, 1, 1, 1])

    def test_a_window_shows_the_slices_that_reach_into_it(self):
        self.record("begin -1 -1 hung;begin -1 -1 early;end -1 -1;begin -1 -1 across;sleep 1000;instants 1;end -1 -1")
        (instant,) = self.json("decode", "--struct", "instant")
        text = self.utrace("convert", "--since", str(instant["time_ns"]), "-o", "-", "dumps")
        self.assertEqual(re.findall(r"write: (.)\|\d+(.*)", text), [("B", "|hung"), ("B", "|across"), ("I", "|noise"), ("E", "")])

    def test_ends_that_another_thread_has_lost(self):
        self.record("begin 0 -1 job;begin 1 5 timed;begin -1 -1 hung;thread 1;end 0 -1;end 1 9;instants 20000")
        self.assertEqual(list(self.own_times(says="2 slices are left out, whose ends may have been overwritten")), ["hung"])
        self.utrace("convert", "-o", "text", "dumps", says="the true ends of 2 slices may have been overwritten")

    def test_more_than_is_sorted_in_memory(self):
        order = list(range(30000))
        random.Random(2).shuffle(order)
        self.record(line for at, n in enumerate(order)
                    for line in (f"begin 0 {n * 3000} n{n % 7}", f"end 0 {n * 3000 + 2000}", "" if at % 1500 else "dump"))
        self.assertEqual(self.own_times(), {f"n{name}": 2000 * count for name, count in Counter(n % 7 for n in order).items()})
        marks = re.findall(r"write: (.)\|\d+\|n(\d)", self.utrace("convert", "-o", "-", "dumps"))
        self.assertEqual(marks, [(phase, str(n % 7)) for n in range(30000) for phase in "SF"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
