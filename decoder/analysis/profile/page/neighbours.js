// The callers and callees of one function.

const NEIGHBOURS_MAX = 50;

/** @param {string} id @param {string} title @param {Map<number, number[]>} totals By name. @param {Figures} figures */
function drawNeighbourList(id, title, totals, figures) {
    const side = SIDES.length - 1;
    byId(id).replaceChildren();
    const headings = append(append(byId(id), "thead"), "tr");
    for (const word of isDiff ? ["before", "after", "change"] : ["share", figures.isTime ? "time" : "count"])
        append(headings, "th", word, "number");
    append(headings, "th", title);
    const body = append(byId(id), "tbody");
    for (const [name, weights] of [...totals].sort(([, a], [, b]) => b[side] - a[side]).slice(0, NEIGHBOURS_MAX)) {
        const line = append(body, "tr");
        for (const each of SIDES)
            append(line, "td", formatShare(figures.share(weights, each)), "number");
        append(line, "td", isDiff ? figures.formatChange(figures.change(weights)) : figures.formatWeight(weights[0]), "number");
        appendName(line, "func", report.texts[name], `${id}-${name}`);
    }
    const remark = totals.size === 0 ? "None" : totals.size > NEIGHBOURS_MAX ? `and ${totals.size - NEIGHBOURS_MAX} lighter ones` : "";
    if (remark)
        append(append(append(byId(id), "tfoot"), "tr"), "td", remark, "note").setAttribute("colspan", "4");
}

/** It is the one function that the search finds, or else the zoomed one. @param {Profile} profile @param {View} view
 *  @param {?Search} search @param {Figures} figures */
function drawNeighbours({tree, frames}, view, search, figures) {
    const zoomed = frames[view.zoom];
    const chosen = search && search.onlyFunction >= 0 ? search.onlyFunction : zoomed.key < 0 ? zoomed.text : -1;
    /** @param {number} node @returns {number} */
    const nameAt = node => node >= 0 && tree.func[node] >= 0 ? nameOf(tree.func[node]) : -1;
    /** @param {number} node */
    const isChosen = node => nameAt(node) === chosen;
    byId("neighbours").hidden = chosen < 0 || !tree.func.some((_, node) => isChosen(node));
    if (byId("neighbours").hidden)
        return;
    byId("chosen").textContent = `Callers and callees of ${report.texts[chosen]}`;
    byId("chosen-figures").textContent = `Wherever it is called: ${figures.describeBoth(weighNodes(tree, isChosen, isChosen))}. ` +
        "Each share below is of the whole profile.";
    drawNeighbourList("callers", "called from", totalsByKey(tree, node => isChosen(node) ? nameAt(tree.parent[node]) : -1), figures);
    drawNeighbourList("callees", "calls", totalsByKey(tree, node => isChosen(tree.parent[node]) ? nameAt(node) : -1), figures);
}
