// The timeline that the cameras share, with its zoom.
const LEAST_DRAG = 6; // pixels; a shorter drag is a click
const MARKER_REACH = 12; // pixels within which a click is meant for a marker
const NARROWEST_VIEW = 1; // seconds

function element(name, style = "", text = "") {
  return Object.assign(document.createElement(name), { className: style, textContent: text });
}

function svgElement(name, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The stretches of the timeline in which a camera recorded nothing.
function gapsOf({ shots }) {
  const edges = [REVIEW.span[0], ...shots.flatMap(([start, end]) => [start, end]), REVIEW.span[1]];
  return edges.flatMap((time, index) => (index % 2 || edges[index + 1] <= time ? [] : [[time, edges[index + 1]]]));
}

// A camera's shots that begin another scene than the last one that it showed.
function cutsOf({ shots }) {
  const usable = shots.filter(([, , scene]) => scene);
  return usable.filter(([, , scene], index) => index && scene !== usable[index - 1][2]);
}

// Elements of this style over the stretches that lie in view. Those that would coincide are one.
function drawBands(parent, style, stretches, [low, high]) {
  const edge = (time) => Math.round(1000 * clamp((time - low) / (high - low), 0, 1)) / 10;
  const shown = stretches.filter(([start, end]) => start < high && end > low);
  for (const old of parent.querySelectorAll(`.${style}`)) old.remove();
  for (const edges of new Set(shown.map(([start, end]) => `left: ${edge(start)}%; right: ${100 - edge(end)}%`))) {
    parent.appendChild(element("span", style)).style.cssText = edges;
  }
}

// Returns a function that draws all the items, the chosen ones and the chosen stretches of time.
function setUpTimeline(section, { onDrag, onPick, onZoom }) {
  const plot = section.querySelector(".lanes .plot");
  const lanes = [...plot.querySelectorAll(".lane")];
  const zoom = (name) => section.querySelector(`.zoom [name=${name}]`);
  const isMarker = ({ kind }) => kind === "left" || kind === "removed";
  let [low, high] = REVIEW.span;
  let state = { all: [], chosen: [], periods: [] };

  const timeAt = (x) => {
    const box = plot.getBoundingClientRect();
    return low + clamp((x - box.left) / box.width, 0, 1) * (high - low);
  };
  const bars = (spans, top, bottom) => {
    const edge = (time) => Math.round(1000 * clamp((time - low) / (high - low), 0, 1));
    const shown = spans.filter(([start, end]) => start <= high && end >= low);
    return [...new Set(shown.map(([start, end]) => `M${edge(start)} ${top}H${edge(end)}V${bottom}H${edge(start)}Z`))].join("");
  };
  const mark = (periods) =>
    drawBands(plot.querySelector(".choices"), "chosen", periods.filter((pair) => pair.some(Number.isFinite)), [low, high]);
  const draw = () => {
    lanes.forEach((lane, index) => {
      const camera = REVIEW.cameras[index];
      const fill = (style, ...shape) => lane.querySelector(`.${style}`).setAttribute("d", bars(...shape));
      const spans = (items, test) =>
        items.filter((item) => item.camera === index && test(item)).map(({ start, end }) => [start, end]);
      fill("recorded", camera.shots, 0, 10);
      fill("blank", camera.shots.filter(([, , scene]) => !scene), 0, 10);
      fill("cut", cutsOf(camera).map(([start]) => [start, start]), 0, 10);
      fill("excluded", spans(state.all, () => true), 4, 10);
      fill("motion", spans(state.chosen, (item) => !isMarker(item)), 4, 10);
      for (const kind of ["left", "removed"]) fill(kind, spans(state.chosen, (item) => item.kind === kind), 0, 6);
      drawBands(lane.querySelector(".strip"), "gap", gapsOf(camera), [low, high]);
    });
    mark(state.periods);
    drawTicks(plot, low, high);
    zoom("in").disabled = high - low <= NARROWEST_VIEW;
    zoom("back").disabled = low <= REVIEW.span[0];
    zoom("on").disabled = high >= REVIEW.span[1];
    zoom("out").disabled = zoom("back").disabled && zoom("on").disabled;
    onZoom([low, high]);
  };
  const show = (middle, length) => {
    const [first, last] = REVIEW.span;
    length = Math.min(Math.max(length, NARROWEST_VIEW), last - first);
    low = clamp(middle - length / 2, first, last - length);
    high = low >= last - length ? last : low + length;
    draw();
  };
  // To the chosen stretch if that is in view and narrower, and otherwise by half.
  zoom("in").addEventListener("click", () => {
    const visible = state.periods.map((pair) => pair.map((time) => clamp(time, low, high)));
    const [start, end] = visible.find(([start, end]) => end > start && end - start < 0.9 * (high - low)) ?? [
      (3 * low + high) / 4,
      (low + 3 * high) / 4,
    ];
    show((start + end) / 2, end - start);
  });
  zoom("out").addEventListener("click", () => show((low + high) / 2, 2 * (high - low)));
  zoom("back").addEventListener("click", () => show(low, high - low));
  zoom("on").addEventListener("click", () => show(high, high - low));
  addEventListener("resize", draw);

  // Markers stand in the upper part of a lane, over the bars.
  const pick = ({ clientX, clientY }) => {
    const boxes = lanes.map((lane) => lane.querySelector(".strip").getBoundingClientRect());
    const camera = boxes.findIndex((box, index) => clientY <= box.bottom || index === boxes.length - 1);
    const [time, secondsPerPixel] = [timeAt(clientX), (high - low) / plot.clientWidth];
    const pixels = (item) => Math.max(item.start - time, time - item.end, 0) / secondsPerPixel;
    const isHigh = clientY < boxes[camera].top + 0.6 * boxes[camera].height;
    const own = state.chosen.filter((item) => item.camera === camera && item.start <= high && item.end >= low);
    const markers = own.filter((item) => isHigh && isMarker(item) && pixels(item) <= MARKER_REACH);
    const nearer = (a, b) => pixels(a) - pixels(b) || a.duration - b.duration;
    const bars = own.filter((item) => !isMarker(item) && !pixels(item));
    return [markers, bars, own].find((items) => items.length)?.toSorted(nearer)[0];
  };
  let pressedAt = null;
  let hasDragged = false;
  const dragged = (x) => [pressedAt, x].sort((a, b) => a - b).map(timeAt);
  plot.addEventListener("pointerdown", (down) => {
    [pressedAt, hasDragged] = [down.isPrimary && !down.button ? down.clientX : null, false];
    plot.setPointerCapture(down.pointerId);
  });
  plot.addEventListener("pointermove", (move) => {
    if (pressedAt === null) return;
    hasDragged ||= Math.abs(move.clientX - pressedAt) >= LEAST_DRAG;
    if (hasDragged) mark([dragged(move.clientX)]);
  });
  plot.addEventListener("pointerup", (up) => pressedAt !== null && hasDragged && onDrag(...dragged(up.clientX)));
  plot.addEventListener("lostpointercapture", () => {
    pressedAt = null;
    mark(state.periods);
  });
  // Not on pointerup: a tap's click would then land on whatever had just opened under the finger.
  plot.addEventListener("click", (click) => !hasDragged && pick(click) && onPick(pick(click)));

  return (all, chosen, periods) => {
    state = { all, chosen, periods };
    draw();
  };
}
