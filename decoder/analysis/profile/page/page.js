// Ties the parts together: each action changes the view, and what depends on that change is drawn again.

/** @type {View} */
let view = {...firstView, event: -1};
/** @type {?Search} */
let search = null;
let rowCount = ROWS_AT_FIRST;
let isTyping = false;

/** "" unless the event has nothing to show. @param {Profile} profile @returns {string} */
function whyEmpty({event, tree}) {
    const read = `${numberFormat.format(event.read)} ${report.counted}`;
    if (report.events.length === 0)
        return `${report.inputs.join(" and ")} have no event in common.`;
    if (tree.whole.some(weight => weight > 0))
        return "";
    if (tree.size > 0)
        return `All ${report.counted} weigh 0.`;
    if (event.read > 0)
        return `The filters leave none of the ${read}.`;
    const what = {
        samples: `no samples of ${event.name}`,
        records: event.name === "records" ? "no records" : `no record with a number in ${event.name}`,
        slices: "no slice whose beginning is still in it",
    }[report.counted];
    return `${report.inputs[0]} has ${what}.`;
}

/** @param {Profile} profile @param {Figures} figures */
function drawSummary(profile, figures) {
    const {tree, event} = profile;
    const counts = tree.count.map(numberFormat.format).join(" \u2192 ");
    const ofRead = !isDiff && tree.count[0] < event.read ? ` of ${numberFormat.format(event.read)}` : "";
    const weights = tree.whole.map(weight => figures.formatWeight(weight)).join(" \u2192 ");
    byId("totals").textContent = `${counts}${ofRead} ${report.counted}, in all ${weights}`;
    byId("empty").textContent = whyEmpty(profile);
    byId("empty").hidden = !whyEmpty(profile);
    document.querySelector("main")?.toggleAttribute("hidden", !byId("empty").hidden);
}

/** Drawing replaces elements, so the focus goes to the new one with the same id, or else near. @param {() => void} draw */
function keepingFocus(draw) {
    const focused = document.activeElement;
    const isInFlame = focused?.id === "reset" || focused?.classList.contains("frame");
    draw();
    if (!focused?.id || (focused.isConnected && !focused.closest("[hidden]")))
        return;
    const same = document.getElementById(focused.id);
    const near = isInFlame ? byId(`frame-${view.zoom}`) : document.querySelector("#neighbours:not([hidden]) button, #rows button");
    /** @type {?HTMLElement} */ (same && !same.closest("[hidden]") ? same : near)?.focus({preventScroll: true});
}

/** @param {View} next */
function show(next) {
    const before = view;
    /** @param {(keyof View)[]} names */
    const changed = (...names) => names.some(name => before[name] !== next[name]) || before.event !== next.event;
    view = next;
    const profile = profileOf(view.event);
    const figures = new Figures(profile, view);
    for (const name of /** @type {const} */ (["event", "side", "changes", "search"])) {
        if (byId(name).value !== String(view[name]))
            byId(name).value = String(view[name]);
    }
    keepingFocus(() => {
        if (changed())
            drawSummary(profile, figures);
        if (changed("search")) {
            search = parseSearch(view.search);
            rowCount = ROWS_AT_FIRST;
        }
        if (changed("zoom", "side", "changes") || (isDiff && changed("sort")))
            drawFlame(profile, view, figures);
        if (changed("sort", "changes"))
            sortTable(profile, view, figures);
        if (changed("search", "sort", "changes"))
            drawRows(search, figures, rowCount);
        markMatches(profile, search);
        drawMatched(profile, search, figures);
        drawNeighbours(profile, view, search, figures);
    });
}

/** All the keys of one search are one step for Back. @param {Partial<View>} change @param {boolean} [isTyped] */
function act(change, isTyped = false) {
    show({...view, ...change});
    writeAddress(view, !(isTyped && isTyping));
    isTyping = isTyped;
}

function listenToFlame() {
    /** @param {Frame} [frame] */
    const zoom = frame => void (frame && act({zoom: frame.number}));
    /** @param {Event} event */
    const point = event => {
        const frame = frameAt(event);
        if (frame)
            byId("pointed").textContent = describeFrame(frame, new Figures(profileOf(view.event), view));
    };
    byId("picture").onclick = event => zoom(frameAt(event));
    byId("picture").onmousemove = point;
    byId("picture").addEventListener("focusin", point);
    byId("picture").onkeydown = event => {
        const frame = frameAt(event);
        const beside = frame && !event.altKey && !event.metaKey ? frameBeside(frame, event.key) : undefined;
        if (!beside && event.key !== "Enter" && event.key !== " ")
            return;
        event.preventDefault();
        if (beside)
            beside.focus();
        else
            zoom(frame);
    };
    byId("reset").onclick = () => act({zoom: 0});
    document.onkeydown = event => void (event.key === "Escape" && event.target !== byId("search") && act({zoom: 0}));
}

function listen() {
    listenToFlame();
    byId("event").onchange = () => act({event: Number(byId("event").value), zoom: 0});
    byId("side").onchange = () => act({side: Number(byId("side").value)});
    byId("changes").onchange = () => act({changes: byId("changes").value});
    byId("search").oninput = () => act({search: byId("search").value}, true);
    byId("search").onchange = () => void (isTyping = false);
    byId("more").onclick = () => keepingFocus(() => drawRows(search, new Figures(profileOf(view.event), view), rowCount *= 10));
    document.onclick = ({target, detail}) => {
        const {sort, search: sought} = target instanceof HTMLElement ? target.dataset : /** @type {DOMStringMap} */ ({});
        const isCopying = detail > 0 && !getSelection()?.isCollapsed && getSelection()?.containsNode(/** @type {Node} */ (target), true);
        if (sort)
            act({sort});
        else if (sought && !isCopying)
            act({search: sought});
    };
    window.onpopstate = () => {
        isTyping = false;
        show(readAddress());
    };
}

/** @param {string} id @param {string[]} names */
function fillChoice(id, names) {
    names.forEach((name, index) => append(byId(id), "option", name).setAttribute("value", String(index)));
}

function start() {
    document.title = byId("title").textContent = `utrace report: ${report.inputs.join(" \u2192 ")}`;
    for (const [name, value] of report.facts) {
        append(byId("facts"), "dt", name);
        append(byId("facts"), "dd", value);
    }
    fillChoice("event", report.events.map(event => event.name));
    fillChoice("side", report.inputs.map((name, side) => `${side ? "after" : "before"}: ${name}`));
    byId("event-choice").hidden = report.events.length === 0;
    document.body.classList.toggle("is-diff", isDiff);
    document.querySelectorAll(".of-diff").forEach(choice => choice.toggleAttribute("hidden", !isDiff));
    listen();
    show(readAddress());
}

start();
