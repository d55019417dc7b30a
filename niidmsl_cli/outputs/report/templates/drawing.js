// Zones, lines and regions that are drawn on a camera's map, and saved for --zones and --roi.
const CLOSING_REACH = 12; // pixels from its first corner within which a click closes a shape
const SIDE_OFFSET = 22; // pixels from a line to the names of its sides
const OUTLINE_HINT = "Click its corners and then the first one again, or drag a rectangle with the mouse.";
const HINTS = {
  zone: `${OUTLINE_HINT} Visits to each zone are counted.`,
  line: "Click its two ends, or drag with the mouse. Crossings are counted by the side reached.",
  region: `${OUTLINE_HINT} Everything that is shaded makes one region, and --roi ignores the rest.`,
};

function download(name, content) {
  const href = `data:application/json,${encodeURIComponent(`${JSON.stringify(content)}\n`)}`;
  Object.assign(element("a"), { href, download: name }).click();
}

// `scene` gives the number of the one on show. Returns a function that draws its shapes.
function setUpDrawing(panel, camera, scene) {
  const find = (selector) => panel.querySelector(selector);
  const button = (name) => find(`button[name=${name}]`);
  const svg = find("svg");
  // Each change makes a new state, so that Undo can go back to the one before.
  const history = [{ shapes: camera.shapes, corners: [] }];
  const now = () => history.at(-1);
  let tool = null;
  let press = null;
  let hasDragged = false;

  const named = () => now().shapes.filter(({ kind }) => kind !== "region");
  const pointAt = ({ clientX, clientY }) => {
    const box = svg.getBoundingClientRect();
    return [clamp((clientX - box.left) / box.width, 0, 1) * camera.width, clamp((clientY - box.top) / box.height, 0, 1) * camera.height];
  };
  const pixelsBetween = ([x1, y1], [x2, y2]) => {
    const box = svg.getBoundingClientRect();
    return Math.hypot(((x2 - x1) * box.width) / camera.width, ((y2 - y1) * box.height) / camera.height);
  };
  const outline = ([left, top], [right, bottom]) =>
    tool === "line" ? [[left, top], [right, bottom]] : [[left, top], [right, top], [right, bottom], [left, bottom]];
  const isSound = (points) =>
    tool === "line"
      ? pixelsBetween(...points) >= LEAST_DRAG
      : points.some(([x, y]) => {
          const [[x0, y0], [x1, y1]] = points;
          return Math.abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) >= 1;
        });
  const change = (changes) => {
    history.push({ ...now(), ...changes });
    show();
    list();
  };
  const complete = (points) => {
    if (!isSound(points)) return;
    let number = 1;
    while (named().some(({ name }) => name === `${tool} ${number}`)) number++;
    change({ shapes: [...now().shapes, { kind: tool, name: `${tool} ${number}`, points, scenes: [] }], corners: [] });
  };
  const replace = (shape, changes) => now().shapes.flatMap((one) => (one !== shape ? one : changes ? { ...one, ...changes } : []));
  const problem = () => {
    const names = named().map(({ name }) => name.trim());
    if (names.includes("")) return "Give every zone and line a name.";
    const keys = named().map(({ kind }, index) => `${kind} “${names[index]}”`);
    const repeated = keys.find((key, index) => keys.indexOf(key) < index);
    return repeated ? `There is more than one ${repeated}.` : "";
  };

  const tag = (kind, text, [x, y], [across, down] = [0, 0]) => {
    const span = element("span", kind, text);
    span.style.left = `calc(${(100 * x) / camera.width}% + ${across}px)`;
    span.style.top = `calc(${(100 * y) / camera.height}% + ${down}px)`;
    return span;
  };
  const tags = ({ kind, name, points }) => {
    const along = (share) => [0, 1].map((axis) => points[0][axis] + share * (points[1][axis] - points[0][axis]));
    if (kind === "region") return [];
    if (kind === "zone") return tag(kind, name, [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length));
    const angle = Math.atan2(points[1][1] - points[0][1], points[1][0] - points[0][0]);
    const toRight = (sign) => [-Math.sin(angle), Math.cos(angle)].map((share) => sign * SIDE_OFFSET * share);
    return [tag(kind, name, along(0.3)), tag(kind, "left", along(0.7), toRight(-1)), tag(kind, "right", along(0.7), toRight(1))];
  };
  const show = (preview = null) => {
    const { shapes, corners } = now();
    const shown = shapes.filter(({ scenes }) => !scenes.length || scenes.includes(scene()));
    const drawn = [...shown, ...(preview ? [{ kind: tool, points: preview }] : [])];
    const polygons = () => drawn.map(({ kind, points }) => svgElement("polygon", { class: kind, points: points.join(" ") }));
    find(".fills").replaceChildren(...polygons());
    find(".outlines").replaceChildren(
      ...polygons(),
      svgElement("polyline", { class: tool, points: corners.join(" ") }),
      svgElement("path", { class: `dots ${tool}`, d: corners.map((corner) => `M${corner}h0`).join("") }),
    );
    find(".names").replaceChildren(...shown.flatMap(tags));
    svg.classList.toggle("drawing", Boolean(tool));
    for (const name of Object.keys(HINTS)) button(name).setAttribute("aria-pressed", name === tool);
    find(".hint").textContent = HINTS[tool] ?? "";
    find(".problem").textContent = problem();
    button("finish").hidden = !tool || tool === "line";
    button("finish").disabled = corners.length < 3;
    button("undo").hidden = !tool;
    button("undo").disabled = history.length === 1;
    // A shape that is still open would be shown and not saved.
    button("save-zones").hidden = !named().length;
    button("save-zones").disabled = Boolean(problem() || corners.length);
    button("save-region").hidden = named().length === shapes.length;
    button("save-region").disabled = Boolean(corners.length);
  };
  const row = (shape, index) => {
    const made = find("template").content.firstElementChild.cloneNode(true);
    const [key, name, label, remove] = made.children;
    const latest = () => now().shapes[index];
    key.classList.add(shape.kind);
    key.textContent = shape.kind;
    Object.assign(name, { value: shape.name, hidden: shape.kind === "region" });
    name.addEventListener("input", () => {
      now().shapes = replace(latest(), { name: name.value });
      show();
    });
    label.hidden = shape.kind === "region" || camera.scenes.length === 1;
    label.control.checked = shape.scenes.length > 0;
    if (shape.scenes.length) label.lastChild.textContent = ` Scene ${shape.scenes.join(", ")} only`;
    label.control.addEventListener("input", () => change({ shapes: replace(latest(), { scenes: label.control.checked ? [scene()] : [] }) }));
    remove.addEventListener("click", () => change({ shapes: replace(latest()) }));
    return made;
  };
  const list = () => find(".shapes").replaceChildren(...(tool ? now().shapes.map(row) : []));

  // Only a mouse or a pen drags. A finger scrolls and pinches as anywhere else, and taps corners.
  svg.addEventListener("pointerdown", (down) => {
    hasDragged = false;
    if (!tool || down.button || down.pointerType === "touch" || now().corners.length) return;
    press = pointAt(down);
    svg.setPointerCapture(down.pointerId);
  });
  svg.addEventListener("pointermove", (move) => {
    hasDragged ||= Boolean(press) && pixelsBetween(press, pointAt(move)) >= LEAST_DRAG;
    if (press && hasDragged) show(outline(press, pointAt(move)));
  });
  svg.addEventListener("pointerup", (up) => press && hasDragged && complete(outline(press, pointAt(up))));
  svg.addEventListener("lostpointercapture", () => {
    press = null;
    if (hasDragged) show();
  });
  svg.addEventListener("click", (click) => {
    if (!tool || hasDragged) return;
    const [{ corners }, point] = [now(), pointAt(click)];
    if (corners.length > 2 && pixelsBetween(corners[0], point) <= CLOSING_REACH) complete(corners);
    else if (corners.length && pixelsBetween(corners.at(-1), point) < LEAST_DRAG) return;
    else if (tool === "line" && corners.length) complete([...corners, point]);
    else change({ corners: [...corners, point] });
  });
  for (const name of Object.keys(HINTS)) {
    button(name).addEventListener("click", () => {
      // Corners belong to the tool that made them.
      history.splice(0, Infinity, ...history.filter(({ corners }) => !corners.length));
      tool = tool === name ? null : name;
      show();
      list();
    });
  }
  button("finish").addEventListener("click", () => complete(now().corners));
  button("undo").addEventListener("click", () => {
    history.pop();
    show();
    list();
  });

  // The files count from the centre of the input's first pixel, whatever --scale was.
  const inInput = ({ points }) => points.map((point) => point.map((value) => Math.round(100 * (value / camera.scale - 0.5)) / 100));
  const byName = (shapes, value) => Object.fromEntries(shapes.map((shape) => [shape.name.trim(), value(shape)]));
  const ofKind = (wanted) => now().shapes.filter(({ kind }) => kind === wanted);
  button("save-region").addEventListener("click", () => download(`${camera.name}_roi.json`, { polygons: ofKind("region").map(inInput) }));
  button("save-zones").addEventListener("click", () => {
    const limited = named().filter(({ scenes }) => scenes.length);
    download(`${camera.name}_zones.json`, {
      zones: byName(ofKind("zone"), inInput),
      lines: byName(ofKind("line"), inInput),
      ...(limited.length && { scenes: byName(limited, ({ scenes }) => scenes) }),
    });
  });
  return () => show();
}
