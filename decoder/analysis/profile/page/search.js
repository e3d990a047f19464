// What a search matches, and the shares that it comes to.

/**
 * @typedef {object} Search
 * @property {string} fault Why it is not valid, or "".
 * @property {(key: number, text: number) => boolean} matchesValue
 * @property {Uint8Array} frameMatches By function: whether its name does, or its module if that is a column.
 * @property {Uint8Array} sampledMatches The same, as the innermost frame.
 * @property {number} onlyFunction The name of the one function that matches, or -1.
 */

/** @param {string} text @returns {string} */
const withoutStraySpaces = text => text.trim().replace(/\s+/g, " ");
const tidyTexts = report.texts.map(withoutStraySpaces);
const lowerTexts = tidyTexts.map(text => text.toLowerCase());

/** It throws if the pattern is not valid. @param {string} query Tidy. @returns {boolean[]} By text. */
function textsWith(query) {
    const source = /^\/(.+)\/i?$/.exec(query)?.[1].trim();
    if (source) {
        const pattern = new RegExp(source, "i");
        return tidyTexts.map(text => pattern.test(text));
    }
    const part = query.toLowerCase();
    return lowerTexts.map(text => text.includes(part));
}

/** Names may differ in case or spaces alone, so one that is spelt just so is preferred. @param {string} value */
function textsEqualTo(value) {
    const lower = withoutStraySpaces(value).toLowerCase();
    return report.texts.includes(value) ? report.texts.map(text => text === value) : lowerTexts.map(text => text === lower);
}

/** Null if nothing is sought. @param {string} query @returns {?Search} */
function parseSearch(query) {
    if (!query.trim())
        return null;
    const equals = query.indexOf("=");
    const title = equals < 0 ? null : query.slice(0, equals).trim().toLowerCase();
    const onlyKey = report.keys.findIndex(key => key.title.toLowerCase() === title);
    const kind = report.keys[onlyKey]?.kind ?? (title === "func" ? "func" : "");
    let fault = "";
    /** @type {boolean[]} */
    let found = [];
    try {
        found = kind ? textsEqualTo(query.slice(equals + 1)) : textsWith(withoutStraySpaces(query));
    } catch (error) {
        fault = /** @type {Error} */ (error).message;
    }
    const takesNames = !kind || kind === "func";
    const takesModules = kind === "dso" || (!kind && keyOfKind("dso") >= 0);
    const frameMatches = new Uint8Array(report.functions.length / 2), sampledMatches = frameMatches.slice();
    const names = new Set();
    for (let func = 0; func < frameMatches.length; func++) {
        const nameMatches = found[nameOf(func)] === true;
        sampledMatches[func] = Number((takesNames && nameMatches) || (takesModules && found[moduleOf(func)] === true));
        // A slice is also a frame of the slices inside it.
        frameMatches[func] = kind === "slice" ? Number(nameMatches) : sampledMatches[func];
        if (takesNames && nameMatches && names.size < 2)
            names.add(nameOf(func));
    }
    return {
        fault,
        matchesValue: (key, text) => found[text] === true && (!kind || key === onlyKey),
        frameMatches,
        sampledMatches,
        onlyFunction: names.size === 1 ? [...names][0] : -1,
    };
}

/** @param {Profile} profile @param {?Search} search @param {Figures} figures */
function drawMatched({tree}, search, figures) {
    let message = search?.fault ? `That is not a valid pattern: ${search.fault}` : "";
    let isFound = false;
    if (search && !search.fault) {
        const ownKeys = report.keys.flatMap(({kind}, key) => /^(from_)?(func|dso)$/.test(kind) ? [] : [key]);
        const contexts = report.contexts.map(values => ownKeys.some(key => search.matchesValue(key, values[key])));
        const weights = weighNodes(
            tree,
            node => {
                const matches = tree.func[node] < 0 ? contexts[tree.context[node]] : search.frameMatches[tree.func[node]] === 1;
                isFound ||= matches;
                return matches;
            },
            node => contexts[tree.context[node]] || search.sampledMatches[tree.func[node]] === 1);
        message = isFound ? `Matches: ${figures.describeBoth(weights)}` : "Nothing matches.";
    }
    byId("matched").textContent = message;
    byId("matched").classList.toggle("fault", !isFound);
}
