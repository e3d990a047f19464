// The flame graph. Its widest frames are elements. All are also painted on a canvas, a row of pixels for each
// depth, so that a hundred thousand cost no layout and a match among the narrowest still shows.

const FRAME_HEIGHT = 18;
const NARROWEST_ELEMENT = 0.003;
const ELEMENTS_MAX = 2000;
const MATCH_COLOUR = 0xa000dd;

/** @typedef {{frame: Frame, left: number, width: number, colour: number, element?: HTMLElement}} Box */

const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("slivers"));
/** @type {Box[]} What is drawn now, parents first. */
let boxes = [];
/** @type {Map<Frame, Box>} Those that are elements. */
let elementBoxes = new Map();
/** The others as pixels; and by frame number, which pixels. */
let slivers = {pixels: new Uint32Array(1), start: new Int32Array(), end: new Int32Array()};

/** @param {number} red @param {number} green @param {number} blue @returns {number} */
const rgb = (red, green, blue) => red << 16 | green << 8 | blue;

/** @param {Frame} frame @returns {number} */
function colourOfName(frame) {
    const hash = Math.imul(frame.text + 2, 0x9e3779b1) >>> 16;
    return rgb(245, 135 + hash % 85, 80 + (hash >> 8) % 40);
}

/**
 * By the table's rows for the frame, and not by the frame's own width, so that the two never disagree.
 * @param {Profile} profile @param {Figures} figures @param {"self" | "total"} measure
 * @returns {(frame: Frame) => number}
 */
function colourOfChange({tree, rows, rowOfNode}, figures, measure) {
    const greatest = rows.reduce((most, row) => Math.max(most, Math.abs(figures.change(row[measure]))), 0);
    /** A slice's row is that of its call site, just below it. @param {number} node @returns {number[]} */
    const rowsAt = node => {
        const found = [rowOfNode[node]];
        for (let child = node + 1; isOfSlices && child < tree.end[node]; child = tree.end[child])
            found.push(rowOfNode[child]);
        return found.filter(row => row >= 0);
    };
    return frame => {
        let change = figures.change(frame.total);
        if (frame.parent && frame.key < 0)
            change = [...new Set(frame.nodes.flatMap(rowsAt))].reduce((sum, row) => sum + figures.change(rows[row][measure]), 0);
        const strength = Math.min(1, Math.sqrt(Math.abs(change) / greatest || 0));
        const [strong, middle, weak] = [25, -60, -105].map(step => 225 + step * strength);
        return change > 0 ? rgb(strong, weak, weak) : rgb(weak, middle, strong);
    };
}

/** @param {Frame} frame @returns {boolean} */
const isUnderLimit = frame => SIDES.every(
    side => (100 * frame.total[side] / (frame.parent?.total[side] ?? 0) || 0) < report.frameLimit);

/** @param {Frame} zoomed @param {number} side @param {(frame: Frame) => number} colourOf @returns {Box[]} */
function layOut(zoomed, side, colourOf) {
    const laid = [{frame: zoomed, left: 0, width: 1, colour: colourOf(zoomed)}];
    for (let {frame, left} of laid) {
        for (const child of frame.children) {
            const width = child.total[side] / zoomed.total[side] || 0;
            if (width > 0 && !(report.frameLimit > 0 && isUnderLimit(child)))
                laid.push({frame: child, left, width, colour: colourOf(child)});
            left += width;
        }
    }
    for (let outer = zoomed.parent; outer; outer = outer.parent)
        laid.unshift({frame: outer, left: 0, width: 1, colour: 0});
    return laid;
}

/** An opaque pixel, as a little-endian word. @param {number} colour @returns {number} */
const pixelOf = colour => 0xff000000 | (colour & 0xff) << 16 | colour & 0xff00 | colour >> 16;

/** @param {number} frameCount */
function paintSlivers(frameCount) {
    const width = Math.max(200, Math.min(innerWidth, 1800) - 60); // No more than is shown, or a pixel could vanish.
    canvas.width = width;
    canvas.height = boxes[boxes.length - 1].frame.depth + 1;
    slivers = {pixels: new Uint32Array(width * canvas.height), start: new Int32Array(frameCount), end: new Int32Array(frameCount)};
    for (const box of boxes.filter(({element}) => !element)) {
        const {number, depth} = box.frame;
        const start = Math.min(width - 1, Math.floor(box.left * width));
        slivers.start[number] = depth * width + start;
        slivers.end[number] = depth * width + Math.min(width, Math.max(start + 1, Math.round((box.left + box.width) * width)));
        slivers.pixels.fill(pixelOf(box.colour), slivers.start[number], slivers.end[number]);
    }
}

/** @param {Frame} frame @returns {string} */
const frameName = frame => report.texts[frame.text] ?? "all";
/** @param {Frame} frame @param {Figures} figures @returns {string} */
const describeFrame = (frame, figures) => `${figures.describeBoth(frame)}: ${frameName(frame)}`;

/** @param {Profile} profile @param {View} view @param {Figures} figures */
function drawFlame(profile, view, figures) {
    const zoomed = profile.frames[view.zoom];
    const measure = /^-?total/.test(view.sort) ? "total" : "self";
    boxes = layOut(zoomed, view.side, isDiff ? colourOfChange(profile, figures, measure) : colourOfName);
    const widest = boxes.filter(box => box.width >= NARROWEST_ELEMENT).sort((a, b) => b.width - a.width);
    elementBoxes = new Map(widest.slice(0, zoomed.depth + ELEMENTS_MAX).map(box => [box.frame, box]));
    const elements = document.createDocumentFragment();
    for (const box of elementBoxes.values()) {
        const {frame, left, width, colour} = box;
        const element = box.element = append(elements, "div", width > 0.01 ? frameName(frame) : "", "frame");
        element.id = `frame-${frame.number}`;
        element.classList.toggle("outer", frame.depth < zoomed.depth);
        element.setAttribute("role", "button");
        element.title = describeFrame(frame, figures);
        element.tabIndex = frame === zoomed ? 0 : -1; // One stop for Tab; the arrows move within.
        element.style.cssText = `left: ${100 * left}%; width: ${100 * width}%; top: ${frame.depth * FRAME_HEIGHT}px; ` +
            `--colour: #${colour.toString(16).padStart(6, "0")}`;
    }
    byId("frames").replaceChildren(elements);
    paintSlivers(profile.frames.length);
    byId("picture").style.height = `${(boxes[boxes.length - 1].frame.depth + 1) * FRAME_HEIGHT}px`;
    byId("reset").hidden = view.zoom === 0;
    byId("pointed").textContent = zoomed.total[view.side] > 0
        ? describeFrame(zoomed, figures)
        : `${report.inputs[view.side]} has nothing in ${frameName(zoomed)}.`;
    byId("legend").textContent = "A frame's width is its total, which includes its callees, drawn below it. " +
        "Click a frame to zoom, or use the arrow keys and Enter." + (!isDiff ? "" :
        ` A function is red if its \u201c${measure} change\u201d in the table is a rise, and blue if it is a fall;` +
        " the frames above the functions go by their own total. Matches are outlined.");
}

/** @param {Profile} profile @param {?Search} search */
function markMatches({tree, frames, frameOfNode}, search) {
    const matched = new Uint8Array(frames.length);
    for (let node = 0; search && node < tree.size; node++) {
        if (tree.func[node] >= 0) {
            matched[frameOfNode[node]] |= search.frameMatches[tree.func[node]];
            continue;
        }
        for (let frame = frames[frameOfNode[node]]; frame.parent; frame = frame.parent)
            matched[frame.number] = Number(search.matchesValue(frame.key, frame.text));
    }
    elementBoxes.forEach(({element}, frame) => element?.classList.toggle("match", matched[frame.number] === 1));
    const {start, end} = slivers, pixels = slivers.pixels.slice(), matchPixel = pixelOf(MATCH_COLOUR);
    for (let frame = 0; !isDiff && frame < matched.length; frame++) {
        for (let at = start[frame]; matched[frame] && at < end[frame]; at++)
            pixels[at] = matchPixel;
    }
    canvas.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), canvas.width), 0, 0);
}

/** @param {Event} event On the picture. @returns {Frame | undefined} */
function frameAt(event) {
    const boxOfElement = [...elementBoxes.values()].find(box => box.element === event.target);
    if (boxOfElement || !(event instanceof MouseEvent))
        return boxOfElement?.frame;
    const bounds = byId("picture").getBoundingClientRect();
    const across = (event.clientX - bounds.left) / bounds.width;
    const depth = Math.floor((event.clientY - bounds.top) / FRAME_HEIGHT);
    const level = boxes.filter(box => box.frame.depth === depth);
    /** @param {number} margin */
    const within = margin => level.find(({left, width}) => left - margin <= across && across <= left + width + margin);
    return (within(0) ?? within(1 / bounds.width))?.frame;
}

/** Where an arrow key leads from a frame. @param {Frame} from @param {string} key @returns {HTMLElement | undefined} */
function frameBeside(from, key) {
    const level = [...elementBoxes.values()].filter(box => box.frame.depth === from.depth).sort((a, b) => a.left - b.left);
    const place = level.findIndex(box => box.frame === from);
    const ways = new Map([
        ["ArrowUp", elementBoxes.get(from.parent ?? from)],
        ["ArrowDown", [...elementBoxes.values()].find(box => box.frame.parent === from)],
        ["ArrowLeft", level[place - 1]],
        ["ArrowRight", level[place + 1]],
    ]);
    return ways.has(key) ? (ways.get(key) ?? level[place]).element : undefined;
}
