// How weights, shares and changes are written, and the few helpers that every part draws with.

const NANOSECONDS = new Map([["ns", 1], ["us", 1e3], ["\u00b5s", 1e3], ["ms", 1e6], ["s", 1e9]]);
const numberFormat = new Intl.NumberFormat("en", {maximumFractionDigits: 6});

/** @param {number} part @returns {string} */
const formatShare = part => `${(100 * part).toFixed(2)}%`;

/** The figures of one event. */
class Figures {
    /** @param {Profile} profile @param {View} view */
    constructor(profile, view) {
        this.whole = profile.tree.whole;
        this.unit = profile.event.unit;
        this.isAbsolute = view.changes === "absolute";
        this.isTime = NANOSECONDS.has(this.unit);
    }

    /** @param {number[]} weights @param {number} side @returns {number} */
    share(weights, side) {
        return weights[side] / this.whole[side] || 0;
    }

    /** @param {number[]} weights @returns {number} */
    change(weights) {
        return this.isAbsolute ? weights[1] - weights[0] : this.share(weights, 1) - this.share(weights, 0);
    }

    /** @param {number} weight @returns {string} */
    formatWeight(weight) {
        if (!this.isTime)
            return `${numberFormat.format(weight)} ${this.unit}`.trim();
        const time = weight * (NANOSECONDS.get(this.unit) ?? 1);
        const step = time >= 1e9 ? 3 : time >= 1e6 ? 2 : time >= 1e3 ? 1 : 0;
        return `${(time / 1000 ** step).toFixed(step > 0 ? 3 : 0)} ${["ns", "\u00b5s", "ms", "s"][step]}`;
    }

    /** @param {number} change @returns {string} */
    formatChange(change) {
        return (change < 0 ? "-" : "+") + (this.isAbsolute ? this.formatWeight(Math.abs(change)) : formatShare(Math.abs(change)));
    }

    /** @param {number[]} weights @returns {string} */
    describe(weights) {
        const sides = SIDES.map(side => `${formatShare(this.share(weights, side))} (${this.formatWeight(weights[side])})`);
        return sides.join(" \u2192 ") + (isDiff ? `, ${this.formatChange(this.change(weights))}` : "");
    }

    /** @param {{self: number[], total: number[]}} weights @returns {string} */
    describeBoth({self, total}) {
        return `self ${this.describe(self)}; total ${this.describe(total)}`;
    }
}

/** @param {string} id */
const byId = id => /** @type {HTMLElement & {value: string}} */ (document.getElementById(id));

/**
 * Recorded names only ever reach the page as text nodes.
 * @param {Node} parent
 * @param {string} tag
 * @param {string} [text]
 * @param {string} [className]
 * @returns {HTMLElement}
 */
function append(parent, tag, text = "", className = "") {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    if (className)
        element.className = className;
    return element;
}

/**
 * A cell whose name, when it is chosen, becomes the search.
 * @param {Node} line @param {string} title Of its column. @param {string} name @param {string} id Keeps it in focus.
 */
function appendName(line, title, name, id) {
    const button = append(append(line, "td", "", "name"), "button", name);
    button.id = id;
    button.dataset.search = `${title}=${name}`;
}
