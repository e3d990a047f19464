// The table: a row for each set of the sort keys' values.

const ROWS_AT_FIRST = 50;
const collator = new Intl.Collator("en", {numeric: true});

/**
 * A column has either a key, or a number and its format.
 * @typedef {{id: string, title: string, key: number, value?: undefined}} NameColumn
 * @typedef {{id: string, title: string, value: (row: Row) => number, format: (value: number) => string}} NumberColumn
 * @typedef {NameColumn | NumberColumn} Column
 */

/** @param {string} title @param {NumberColumn["value"]} value @param {NumberColumn["format"]} format @returns {Column} */
const numberColumn = (title, value, format) => ({id: title.replaceAll(" ", "-"), title, value, format});

/** The name that says most comes right after the first shares, so that a narrow screen has both. @param {Figures} figures */
function tableColumns(figures) {
    /** @param {string} title @param {(row: Row, side: number) => number} value @param {NumberColumn["format"]} format */
    const bySide = (title, value, format) => SIDES.map(
        side => numberColumn(isDiff ? `${title} ${side ? "after" : "before"}` : title, row => value(row, side), format));
    /** @param {"self" | "total"} measure */
    const change = measure => !isDiff ? [] : [
        numberColumn(`${measure} change`, row => figures.change(row[measure]), value => figures.formatChange(value))];
    /** @param {"self" | "total"} measure */
    const shares = measure => [...bySide(measure, (row, side) => figures.share(row[measure], side), formatShare), ...change(measure)];
    /** @param {string} title @param {"self" | "total" | "longest"} measure */
    const weights = (title, measure) => bySide(title, (row, side) => row[measure][side], value => figures.formatWeight(value));
    const weightWord = figures.isTime ? "time" : "count";

    /** @type {Column[]} */
    const names = report.keys.map(({title}, key) => ({id: `key-${key}`, title, key}));
    const mainKey = [isOfSlices ? "slice" : "func", "func", "dso"].map(keyOfKind).find(key => key >= 0) ?? names.length - 1;
    const main = names.splice(mainKey, 1);
    if (isOfSlices) {
        return [...shares("self"), ...main, ...bySide("count", (row, side) => row.count[side], numberFormat.format),
                ...weights("total time", "total"), ...change("total"), ...weights("longest", "longest"),
                ...weights("self time", "self"), ...names];
    }
    return [...shares("self"), ...isDiff ? [...main, ...shares("total")] : [...shares("total"), ...main], ...names,
            ...weights(`self ${weightWord}`, "self"), ...weights(`total ${weightWord}`, "total")];
}

/** @param {Row[]} rows @param {Column} column @param {number} direction @returns {Row[]} */
function sortRows(rows, column, direction) {
    const side = SIDES.length - 1;
    /** @param {Row} a @param {Row} b */
    const heavierFirst = (a, b) => b.self[side] - a.self[side] || b.total[side] - a.total[side];
    const {value} = column;
    const key = value ? 0 : column.key;
    return rows.slice().sort((a, b) => direction * (value
        ? value(a) - value(b)
        : collator.compare(report.texts[a.values[key]], report.texts[b.values[key]])) || heavierFirst(a, b));
}

/** @type {Column[]} */
let columns = [];
/** @type {Row[]} */
let sortedRows = [];

/** @param {Profile} profile @param {View} view @param {Figures} figures */
function sortTable(profile, view, figures) {
    columns = tableColumns(figures);
    const sort = columns.some(({id}) => id === view.sort.replace(/^-/, "")) ? view.sort : firstView.sort;
    const isDescending = sort.startsWith("-");
    byId("headings").replaceChildren();
    for (const column of columns) {
        const heading = append(byId("headings"), "th", "", column.value ? "number" : "");
        const isSorted = column.id === sort.replace(/^-/, "");
        if (isSorted) {
            heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
            sortedRows = sortRows(profile.rows, column, isDescending ? -1 : 1);
        }
        const button = append(heading, "button", column.title);
        button.id = `sort-${column.id}`;
        button.dataset.sort = ((isSorted ? !isDescending : column.value) ? "-" : "") + column.id;
    }
    byId("table-note").textContent = (isOfSlices
        ? "A row sums its slices. Total time is their whole duration, and self leaves out the slices inside them."
        : "Self is what a function took itself, and total includes its callees.") +
        " Click a heading to sort, and a name to search for it.";
}

/** @param {?Search} search @param {Figures} figures @param {number} rowCount */
function drawRows(search, figures, rowCount) {
    const matching = !search ? sortedRows : sortedRows.filter(row => row.values.some((text, key) => search.matchesValue(key, text)));
    const shown = report.rowLimit === 0 ? matching : matching.filter(
        row => SIDES.some(side => 100 * figures.share(row.total, side) >= report.rowLimit));
    const lines = document.createDocumentFragment();
    for (const row of shown.slice(0, rowCount)) {
        const line = append(lines, "tr");
        for (const column of columns) {
            if (!column.value) {
                appendName(line, column.title, report.texts[row.values[column.key]], `cell-${column.key}-${row.values.join("-")}`);
                continue;
            }
            const value = column.value(row);
            const cell = append(line, "td", column.format(value), "number");
            if (column.id.endsWith("change") && value !== 0)
                cell.classList.add(value > 0 ? "grown" : "shrunk");
        }
    }
    byId("rows").replaceChildren(lines);
    const hidden = matching.length - shown.length;
    byId("left-out").textContent = matching.length === 0 ? "No row matches." : hidden === 0 ? "" :
        `--limit-percent hides ${numberFormat.format(hidden)} of the rows, whose total is under ${report.rowLimit}%.`;
    byId("more").hidden = shown.length <= rowCount;
    byId("more").textContent = `Show more of the ${numberFormat.format(shown.length)} rows`;
}
