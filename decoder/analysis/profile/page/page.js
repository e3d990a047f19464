// @ts-check
"use strict";

/**
 * Weights come in pairs: the input's, and that of the input it is compared with. A text is an index into `texts`.
 * @typedef {object} Report
 * @property {string[]} inputs Two in a diff.
 * @property {boolean} isTime Weights are nanoseconds.
 * @property {[string, string][]} facts
 * @property {string[]} columns
 * @property {string[]} texts
 * @property {ReportEvent[]} events
 *
 * @typedef {object} ReportEvent
 * @property {string} name
 * @property {number} samples
 * @property {number[][]} rows Two weights, then a text for each column.
 * @property {number[]} nodes The call tree, parents first. For each node: depth, text and two weights.
 *
 * @typedef {{name: string, depth: number, weights: number[], parent: ?CallNode, children: CallNode[]}} CallNode
 * @typedef {{title: string, value: (row: number[]) => number | string, format?: (value: number) => string}} Column
 */

const FRAME_HEIGHT = 18;
const NARROWEST_FRAME = 0.0005;
const ROWS_AT_A_TIME = 500;

/** @param {string} id */
const byId = id => /** @type {HTMLElement & {value: string}} */ (document.getElementById(id));

/** @type {Report} */
const report = JSON.parse(byId("data").textContent ?? "");
const isDiff = report.inputs.length > 1;
const collator = new Intl.Collator("en", {numeric: true});
/** @type {ReportEvent} */
const noEvent = {name: "", samples: 0, rows: [], nodes: [0, 0, 0, 0]};

const view = {
    event: noEvent,
    root: buildTree(noEvent.nodes),
    zoomed: buildTree(noEvent.nodes),
    side: isDiff ? 1 : 0,
    sortColumn: isDiff ? 2 : 0,
    descending: true,
    rowLimit: ROWS_AT_A_TIME,
    /** @type {?((name: string) => boolean)} */
    matches: null,
};

/**
 * Recorded names only ever reach the page as text nodes.
 * @param {Node} parent
 * @param {string} tag
 * @param {string} [text]
 * @returns {HTMLElement}
 */
function append(parent, tag, text = "") {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    return element;
}

/** @param {number[]} nodes @returns {CallNode} */
function buildTree(nodes) {
    /** @type {CallNode[]} */
    const path = [];
    for (let i = 0; i < nodes.length; i += 4) {
        const depth = nodes[i];
        const parent = depth > 0 ? path[depth - 1] : null;
        const name = parent ? report.texts[nodes[i + 1]] : "all";
        path[depth] = {name, depth, weights: [nodes[i + 2], nodes[i + 3]], parent, children: []};
        parent?.children.push(path[depth]);
    }
    return path[0];
}

/** @param {number[]} weights @param {number} side @returns {number} */
const share = (weights, side) => weights[side] / view.root.weights[side] || 0;
/** @param {number[]} weights @returns {number} */
const growth = weights => share(weights, 1) - share(weights, 0);
/** @param {number} part @returns {string} */
const formatShare = part => `${(100 * part).toFixed(2)}%`;
/** @param {number} part @returns {string} */
const formatGrowth = part => (part >= 0 ? "+" : "") + formatShare(part);

/** @param {number} weight @returns {string} */
function formatWeight(weight) {
    if (!report.isTime)
        return weight.toLocaleString("en", {maximumFractionDigits: 6});
    const step = weight >= 1e9 ? 3 : weight >= 1e6 ? 2 : weight >= 1e3 ? 1 : 0;
    return `${(weight / 1000 ** step).toFixed(step > 0 ? 3 : 0)} ${["ns", "\u00b5s", "ms", "s"][step]}`;
}

/** @param {CallNode} node @returns {string} */
function describe(node) {
    const sides = report.inputs.map(
        (_, side) => `${formatShare(share(node.weights, side))} (${formatWeight(node.weights[side])})`);
    return `${sides.join(" \u2192 ")}${isDiff ? `, ${formatGrowth(growth(node.weights))}` : ""}: ${node.name}`;
}

/** @param {CallNode} node @returns {string} */
function colourOf(node) {
    if (isDiff) {
        const strength = Math.min(1, Math.sqrt(4 * Math.abs(growth(node.weights))));
        return `hsl(${growth(node.weights) > 0 ? 4 : 214} ${85 * strength}% ${88 - 22 * strength}%)`;
    }
    let hash = 0;
    for (const character of node.name)
        hash = (hash * 31 + character.charCodeAt(0)) % 9973;
    return `hsl(${14 + hash % 38} 88% ${66 + hash % 11}%)`;
}

/** @param {Node} parent @param {CallNode} node @param {number} left @param {number} width */
function drawFrame(parent, node, left, width) {
    const frame = append(parent, "div", width > 0.01 ? node.name : "");
    frame.className = "frame";
    frame.classList.toggle("outer", node.depth < view.zoomed.depth);
    frame.classList.toggle("match", node.parent !== null && Boolean(view.matches?.(node.name)));
    frame.title = describe(node);
    frame.tabIndex = width > 0.01 ? 0 : -1;
    Object.assign(frame.style, {
        left: `${100 * left}%`,
        width: `${100 * width}%`,
        top: `${node.depth * FRAME_HEIGHT}px`,
        background: colourOf(node),
    });
    frame.onclick = () => zoom(node);
    frame.onkeydown = key => void (key.key === "Enter" && zoom(node));
    frame.onmouseenter = frame.onfocus = () => void (byId("pointed").textContent = frame.title);
}

function drawFlame() {
    const frames = document.createDocumentFragment();
    for (let outer = view.zoomed.parent; outer; outer = outer.parent)
        drawFrame(frames, outer, 0, 1);
    const whole = view.zoomed.weights[view.side];
    let depth = view.zoomed.depth;
    const pending = [{node: view.zoomed, left: 0, width: 1}];
    for (let {node, left, width} of pending) {
        drawFrame(frames, node, left, width);
        depth = node.depth;
        for (const child of node.children) {
            width = child.weights[view.side] / whole;
            if (width >= NARROWEST_FRAME)
                pending.push({node: child, left, width});
            left += width;
        }
    }
    byId("flame").replaceChildren(frames);
    byId("flame").style.height = `${(depth + 1) * FRAME_HEIGHT}px`;
    byId("reset").hidden = view.zoomed === view.root;
}

/** @param {CallNode} node */
function zoom(node) {
    view.zoomed = node;
    drawFlame();
}

/** @returns {Column[]} */
function tableColumns() {
    /** @type {Column[]} */
    const numbers = isDiff ? [
        {title: "before", value: row => share(row, 0), format: formatShare},
        {title: "after", value: row => share(row, 1), format: formatShare},
        {title: "change", value: growth, format: formatGrowth},
        {title: "count before", value: row => row[0], format: formatWeight},
        {title: "count after", value: row => row[1], format: formatWeight},
    ] : [
        {title: "share", value: row => share(row, 0), format: formatShare},
        {title: report.isTime ? "time" : "count", value: row => row[0], format: formatWeight},
    ];
    return numbers.concat(report.columns.map((title, i) => ({title, value: row => report.texts[row[2 + i]]})));
}

/** @param {Column[]} columns */
function drawHeadings(columns) {
    byId("headings").replaceChildren();
    columns.forEach((column, index) => {
        const heading = append(byId("headings"), "th");
        heading.classList.toggle("number", Boolean(column.format));
        if (index === view.sortColumn)
            heading.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
        append(heading, "button", column.title).onclick = () => {
            view.descending = index === view.sortColumn ? !view.descending : Boolean(column.format);
            view.sortColumn = index;
            drawTable();
        };
    });
}

/** @param {Node} line @param {Column} column @param {number | string} value */
function drawCell(line, column, value) {
    const cell = append(line, "td", column.format ? column.format(Number(value)) : String(value));
    if (typeof value === "string") {
        cell.className = value.length > 48 ? "name long" : "name";
        cell.onclick = () => void (getSelection()?.isCollapsed && search(value));
    } else {
        cell.className = "number";
        if (column.value === growth && value !== 0)
            cell.classList.add(value > 0 ? "grown" : "shrunk");
    }
}

function drawTable() {
    const columns = tableColumns();
    const {matches} = view;
    const {value, format} = columns[view.sortColumn];
    const rows = view.event.rows.filter(row => !matches || row.slice(2).some(text => matches(report.texts[text])));
    rows.sort((a, b) => (view.descending ? -1 : 1) *
        (format ? Number(value(a)) - Number(value(b)) : collator.compare(String(value(a)), String(value(b)))));
    const lines = document.createDocumentFragment();
    for (const row of rows.slice(0, view.rowLimit)) {
        const line = append(lines, "tr");
        for (const column of columns)
            drawCell(line, column, column.value(row));
    }
    drawHeadings(columns);
    byId("rows").replaceChildren(lines);
    byId("more").hidden = rows.length <= view.rowLimit;
    byId("more").textContent = `Show more of the ${rows.length} rows`;
}

/** @param {string} query @returns {(name: string) => boolean} */
function matcherFor(query) {
    if (/^\/.+\/$/.test(query)) {
        try {
            const pattern = new RegExp(query.slice(1, -1));
            return name => pattern.test(name);
        } catch {
            // Not a pattern, so it is sought as text.
        }
    }
    return name => name.toLowerCase().includes(query.toLowerCase());
}

/** The share of the samples that have a matching frame. @returns {number} */
function matchedShare() {
    let matched = 0;
    const pending = [...view.root.children];
    for (const node of pending) {
        if (view.matches?.(node.name))
            matched += share(node.weights, view.side);
        else
            node.children.forEach(child => pending.push(child));
    }
    return matched;
}

/** @param {string} query */
function search(query) {
    byId("search").value = query;
    view.matches = query ? matcherFor(query) : null;
    byId("matched").textContent = query ? `${formatShare(matchedShare())} in matching frames` : "";
    drawFlame();
    drawTable();
}

function showEvent() {
    view.event = report.events[Number(byId("event").value)] ?? noEvent;
    view.root = view.zoomed = buildTree(view.event.nodes);
    view.rowLimit = ROWS_AT_A_TIME;
    const totals = report.inputs.map((_, side) => formatWeight(view.root.weights[side])).join(" \u2192 ");
    byId("totals").textContent = `${isDiff ? "" : `${view.event.samples.toLocaleString("en")} samples, `}total ${totals}`;
    search(byId("search").value);
}

/** @param {string} id @param {string[]} names @param {number} chosen */
function fillChoice(id, names, chosen) {
    names.forEach((name, index) => append(byId(id), "option", name).setAttribute("value", String(index)));
    byId(id).value = String(chosen);
}

function start() {
    document.title = byId("title").textContent = `utrace report: ${report.inputs.join(" \u2192 ")}`;
    for (const [name, value] of report.facts) {
        append(byId("facts"), "dt", name);
        append(byId("facts"), "dd", value);
    }
    const firstSampled = Math.max(0, report.events.findIndex(event => event.rows.length > 0));
    fillChoice("event", report.events.map(event => event.name), firstSampled);
    fillChoice("side", report.inputs.map((name, side) => `${side ? "after" : "before"}: ${name}`), view.side);
    byId("side-choice").hidden = !isDiff;
    if (isDiff)
        byId("legend").append(" Red frames have a greater share than before, blue ones a smaller.");
    byId("event").onchange = showEvent;
    byId("side").onchange = () => {
        view.side = Number(byId("side").value);
        showEvent();
    };
    byId("search").oninput = () => search(byId("search").value);
    byId("reset").onclick = () => zoom(view.root);
    byId("more").onclick = () => {
        view.rowLimit *= 4;
        drawTable();
    };
    document.onkeydown = key => void (key.key === "Escape" && zoom(view.root));
    showEvent();
}

start();
