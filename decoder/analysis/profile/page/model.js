// The report's data, and the sums that the page shows. Nothing here touches the document.
"use strict";

/**
 * A text is an index into `texts`.
 * @typedef {object} ReportData
 * @property {string[]} inputs Two in a diff. Each is a side.
 * @property {"samples" | "records" | "slices"} counted
 * @property {boolean} isAbsolute
 * @property {number} rowLimit In percent, like the next.
 * @property {number} frameLimit
 * @property {[string, string][]} facts
 * @property {{title: string, kind: string, leads: boolean}[]} keys The value of one that leads starts each stack.
 * @property {string[]} texts
 * @property {number[]} functions Two texts for each: its name and its module.
 * @property {number[][]} contexts A text for each key, but for func and dso.
 * @property {ReportEvent[]} events
 *
 * @typedef {object} ReportEvent
 * @property {string} name
 * @property {string} unit
 * @property {number} read How many the first input has, before the filters.
 * @property {[number, number, number[], ...number[][]][]} stacks Sorted. Each has its context, how many of its
 *     outermost functions are the previous stack's, the other functions, and for each side its weight and count,
 *     and for slices the sum of their durations and the longest.
 *
 * The stacks as a tree, with a root for each context, in arrays by node. A subtree's nodes follow its root.
 * @typedef {object} Tree
 * @property {number} size
 * @property {number[]} parent -1 for a root.
 * @property {number[]} end The first node after the subtree.
 * @property {number[]} context
 * @property {number[]} func -1 for a root.
 * @property {number[][]} self By side, like the rest.
 * @property {number[][]} total
 * @property {number[]} whole
 * @property {number[]} count
 * @property {number[]} sampled The node of each stack.
 *
 * @typedef {{values: number[], self: number[], total: number[], count: number[], longest: number[]}} Row
 */

/** @type {ReportData} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");
const isDiff = report.inputs.length > 1;
const isOfSlices = report.counted === "slices";
const SIDES = report.inputs.map((_, side) => side);

/** @param {number} func @returns {number} */
const nameOf = func => report.functions[2 * func];
/** @param {number} func @returns {number} */
const moduleOf = func => report.functions[2 * func + 1];
/** @param {string} kind @returns {number} */
const keyOfKind = kind => report.keys.findIndex(key => key.kind === kind);
/** @returns {number[]} */
const noWeights = () => SIDES.map(() => 0);

/** @param {ReportEvent} event @returns {Tree} */
function buildTree(event) {
    /** @type {Tree} */
    const tree = {size: 0, parent: [], end: [], context: [], func: [], self: SIDES.map(() => []), total: [], whole: noWeights(),
                  count: noWeights(), sampled: []};
    /** @type {number[]} */
    const path = [];
    /** @param {number} context @param {number} func */
    const descend = (context, func) => {
        tree.parent.push(path.at(-1) ?? -1);
        tree.end.push(tree.size + 1);
        tree.context.push(context);
        tree.func.push(func);
        tree.self.forEach(weights => weights.push(0));
        path.push(tree.size++);
    };
    for (const [context, shared, functions, ...tallies] of event.stacks) {
        path.length = tree.context.at(-1) === context ? 1 + shared : 0;
        if (path.length === 0)
            descend(context, -1);
        functions.forEach(func => descend(context, func));
        const node = path[path.length - 1];
        tree.sampled.push(node);
        tallies.forEach(([weight, count], side) => {
            tree.self[side][node] += weight;
            tree.whole[side] += weight;
            tree.count[side] += count;
        });
    }
    tree.total = tree.self.map(weights => weights.slice());
    for (let node = tree.size - 1; node >= 0; node--) {
        const parent = tree.parent[node];
        if (parent < 0)
            continue;
        tree.end[parent] = Math.max(tree.end[parent], tree.end[node]);
        for (const weights of tree.total)
            weights[parent] += weights[node];
    }
    return tree;
}

/**
 * For each key, the weight of the stacks that pass through a node with that key. Recursion counts once.
 * @param {Tree} tree
 * @param {(node: number) => number} keyOf Negative for a node that has none.
 * @returns {Map<number, number[]>}
 */
function totalsByKey(tree, keyOf) {
    const totals = new Map();
    const countedUntil = new Map();
    for (let node = 0; node < tree.size; node++) {
        const key = keyOf(node);
        if (key < 0 || node < (countedUntil.get(key) ?? 0))
            continue;
        countedUntil.set(key, tree.end[node]);
        const sum = totals.get(key) ?? noWeights();
        totals.set(key, SIDES.map(side => sum[side] + tree.total[side][node]));
    }
    return totals;
}

/**
 * @param {Tree} tree
 * @param {(node: number) => boolean} isInside Whether the stacks through this node count for the total.
 * @param {(node: number) => boolean} isOwn Whether those that end in it count for self.
 * @returns {{self: number[], total: number[]}}
 */
function weighNodes(tree, isInside, isOwn) {
    const self = noWeights(), total = noWeights();
    for (let node = 0, countedUntil = 0; node < tree.size; node++) {
        if (node >= countedUntil && isInside(node)) {
            countedUntil = tree.end[node];
            for (let side = 0; side < SIDES.length; side++)
                total[side] += tree.total[side][node];
        }
        if (node < countedUntil && isOwn(node)) {
            for (let side = 0; side < SIDES.length; side++)
                self[side] += tree.self[side][node];
        }
    }
    return {self, total};
}

/**
 * A row for each distinct set of the keys' values. A function that only calls has one too, but a slice has only
 * that of its own time, whose total is the sum of the slices' durations.
 * @param {ReportEvent} event
 * @param {Tree} tree
 * @returns {{rows: Row[], rowOfNode: number[]}}
 */
function buildRows(event, tree) {
    const hasFunc = keyOfKind("func") >= 0, hasDso = keyOfKind("dso") >= 0;
    const sampled = new Set(isOfSlices ? tree.sampled : []);
    /** @type {Row[]} */
    const rows = [];
    const numbers = new Map();
    const rowOfNode = tree.func.map((func, node) => {
        if (func < 0 || (isOfSlices && !sampled.has(node)))
            return -1;
        const context = tree.context[node];
        const identity = `${context} ${hasFunc ? nameOf(func) : 0} ${hasDso ? moduleOf(func) : 0}`;
        if (!numbers.has(identity)) {
            const values = report.keys.map(
                ({kind}, key) => kind === "func" ? nameOf(func) : kind === "dso" ? moduleOf(func) : report.contexts[context][key]);
            numbers.set(identity, rows.length);
            rows.push({values, self: noWeights(), total: noWeights(), count: noWeights(), longest: noWeights()});
        }
        return numbers.get(identity);
    });
    event.stacks.forEach(([, , , ...tallies], stack) => {
        const row = rows[rowOfNode[tree.sampled[stack]]];
        tallies.forEach(([weight, count, duration = 0, longest = 0], side) => {
            row.self[side] += weight;
            row.count[side] += count;
            row.total[side] += duration;
            row.longest[side] = Math.max(row.longest[side], longest);
        });
    });
    if (!isOfSlices)
        totalsByKey(tree, node => rowOfNode[node]).forEach((total, row) => void (rows[row].total = total));
    return {rows, rowOfNode};
}

/**
 * A frame of the flame graph. Stacks share it if they have the same names up to it, as folded stacks do.
 * @typedef {object} Frame
 * @property {number} number
 * @property {number} text -1 for the root.
 * @property {number} depth
 * @property {number} key The key whose value it shows, or -1 for a function.
 * @property {?Frame} parent
 * @property {Frame[]} children
 * @property {number[]} nodes Those of the tree that it stands for.
 * @property {number[]} self
 * @property {number[]} total
 */

/** The root comes first. @param {Tree} tree @returns {{frames: Frame[], frameOfNode: number[]}} */
function buildFrames(tree) {
    /** @type {Frame[]} */
    const frames = [{number: 0, text: -1, depth: 0, key: -1, parent: null, children: [], nodes: [], self: noWeights(), total: tree.whole}];
    const byPlace = new Map();
    /** @param {Frame} parent @param {number} text @param {number} key @param {number} node @returns {Frame} */
    const enter = (parent, text, key, node) => {
        const place = parent.number * report.texts.length + text;
        let frame = byPlace.get(place);
        if (!frame) {
            frame = {number: frames.length, text, depth: parent.depth + 1, key, parent, children: [], nodes: [], self: noWeights(),
                     total: noWeights()};
            byPlace.set(place, frame);
            frames.push(frame);
            parent.children.push(frame);
        }
        frame.nodes.push(node);
        for (const side of SIDES) {
            frame.self[side] += tree.self[side][node];
            frame.total[side] += tree.total[side][node];
        }
        return frame;
    };
    /** @type {number[]} */
    const frameOfNode = [];
    tree.func.forEach((func, node) => {
        const values = report.contexts[tree.context[node]];
        const frame = func >= 0
            ? enter(frames[frameOfNode[tree.parent[node]]], nameOf(func), -1, node)
            : report.keys.reduce((outer, {leads}, key) => leads ? enter(outer, values[key], key, node) : outer, frames[0]);
        frameOfNode[node] = frame.number;
    });
    for (const frame of frames)
        frame.children.sort((a, b) => report.texts[a.text] < report.texts[b.text] ? -1 : 1);
    return {frames, frameOfNode};
}

/** @typedef {{event: ReportEvent, tree: Tree, rows: Row[], rowOfNode: number[], frames: Frame[], frameOfNode: number[]}} Profile */

/** @type {Map<number, Profile>} */
const profiles = new Map();

/** @param {number} number Of an event. @returns {Profile} */
function profileOf(number) {
    let profile = profiles.get(number);
    if (!profile) {
        const event = report.events[number] ?? {name: "", unit: "", read: 0, stacks: []};
        const tree = buildTree(event);
        profiles.set(number, profile = {event, tree, ...buildRows(event, tree), ...buildFrames(tree)});
    }
    return profile;
}
