// What the user has chosen to see. It lives in the address, so that reloading, Back and a link all restore it.

/**
 * @typedef {object} View
 * @property {number} event
 * @property {number} zoom A frame's number.
 * @property {string} search
 * @property {string} sort A column's id, after a minus for the greatest first.
 * @property {number} side
 * @property {string} changes "share" or "absolute".
 */

/** @type {View} */
const firstView = {
    event: Math.max(0, report.events.findIndex(event => event.stacks.length > 0)),
    zoom: 0,
    search: "",
    sort: isDiff ? "-self-change" : "-self",
    side: SIDES.length - 1,
    changes: report.isAbsolute ? "absolute" : "share",
};

/** Whatever in it makes no sense is passed over. @returns {View} */
function readAddress() {
    const words = new URLSearchParams(location.hash.slice(1));
    /** @param {"event" | "zoom" | "side"} name @param {number} limit @returns {number} */
    const index = (name, limit) => {
        const word = words.get(name) ?? "";
        return /^\d+$/.test(word) && Number(word) < limit ? Number(word) : firstView[name];
    };
    const event = index("event", report.events.length);
    const changes = words.get("changes") ?? "";
    return {
        event,
        zoom: index("zoom", profileOf(event).frames.length),
        search: words.get("search") ?? "",
        sort: words.get("sort") ?? firstView.sort,
        side: index("side", SIDES.length),
        changes: ["share", "absolute"].includes(changes) ? changes : firstView.changes,
    };
}

/** @param {View} view @param {boolean} isNewStep Whether Back should return to the view before. */
function writeAddress(view, isNewStep) {
    const words = new URLSearchParams();
    for (const [name, value] of Object.entries(view)) {
        if (value !== firstView[/** @type {keyof View} */ (name)])
            words.set(name, String(value));
    }
    if (words.toString() !== location.hash.slice(1))
        history[isNewStep ? "pushState" : "replaceState"](null, "", `#${words}`);
}
