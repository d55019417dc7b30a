// A camera's activity map, its paths, and the region that is drawn on it.
function svgElement(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function setUpRegion(panel, camera) {
  const svg = panel.querySelector("svg");
  const [draw, finish, undo, save] = ["draw", "finish", "undo", "save"].map((name) =>
    panel.querySelector(`[name=${name}]`),
  );
  const shapes = [];
  let corners = []; // of the shape that is being drawn
  let press = null;

  const isDrawing = () => draw.getAttribute("aria-pressed") === "true";
  const complete = () => (corners.length > 2 ? [...shapes, corners] : shapes);
  const pointAt = ({ clientX, clientY }) => {
    const box = svg.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    return [
      within((clientX - box.left) / box.width) * camera.width,
      within((clientY - box.top) / box.height) * camera.height,
    ];
  };
  const draggedBox = (pointer) => {
    if (Math.hypot(pointer.clientX - press.clientX, pointer.clientY - press.clientY) < LEAST_DRAG) return null;
    const [[left, top], [right, bottom]] = [press, pointer].map(pointAt);
    return [[left, top], [right, top], [right, bottom], [left, bottom]];
  };
  const show = (preview = null) => {
    panel.querySelector(".region").replaceChildren(
      ...[...shapes, corners, preview ?? []].map((shape) => svgElement("polygon", { points: shape.join(" ") })),
      svgElement("path", { class: "dots", d: corners.map((corner) => `M${corner}h0`).join("") }),
    );
    svg.classList.toggle("drawing", isDrawing());
    for (const part of [finish, undo, save, panel.querySelector(".hint")]) part.hidden = !isDrawing();
    finish.disabled = corners.length < 3;
    undo.disabled = !corners.length && !shapes.length;
    save.disabled = !complete().length;
  };
  const onClick = (button, action) =>
    button.addEventListener("click", () => {
      action();
      show();
    });

  svg.addEventListener("pointerdown", (down) => {
    if (!isDrawing()) return;
    press = down;
    svg.setPointerCapture(down.pointerId);
  });
  svg.addEventListener("pointermove", (move) => press && show(draggedBox(move)));
  svg.addEventListener("pointerup", (up) => {
    if (press && draggedBox(up)) shapes.push(draggedBox(up));
    else if (press) corners.push(pointAt(up));
  });
  svg.addEventListener("lostpointercapture", () => {
    press = null;
    show();
  });
  onClick(draw, () => draw.setAttribute("aria-pressed", !isDrawing()));
  onClick(undo, () => corners.pop() ?? shapes.pop());
  onClick(finish, () => {
    shapes.push(corners);
    corners = [];
  });
  onClick(save, () => {
    // A region file counts from the centre of the input's first pixel, whatever --scale was.
    const inInput = (value) => Math.round(10 * (value / camera.scale - 0.5)) / 10;
    const polygons = complete().map((shape) => shape.map((corner) => corner.map(inInput)));
    const link = document.createElement("a");
    link.href = `data:application/json,${encodeURIComponent(`${JSON.stringify({ polygons })}\n`)}`;
    link.download = `${camera.name}_roi.json`;
    link.click();
  });
}

// Returns a function that shows the paths of a stretch of time.
function setUpMap(panel) {
  const camera = REVIEW.cameras[panel.dataset.camera];
  const drawn = camera.paths.map((path) => {
    const group = svgElement("g", { stroke: path.colour });
    const title = svgElement("title", {});
    title.textContent = `Track ${path.track}, ${clock(path.start + camera.shift)} to ${clock(path.end + camera.shift)}`;
    const end = svgElement("path", { class: "dots", d: `M${path.points.split(" ").at(-1)}h0` });
    group.append(title, svgElement("polyline", { points: path.points }), end);
    return group;
  });
  panel.querySelector(".paths").append(...drawn);
  for (const box of panel.querySelectorAll("[type=checkbox]")) {
    box.addEventListener("input", () =>
      panel.querySelector(`.${box.name}`)?.toggleAttribute("hidden", !box.checked),
    );
  }
  setUpRegion(panel, camera);
  return (from, to) =>
    camera.paths.forEach(({ start, end }, index) =>
      drawn[index].toggleAttribute("hidden", end + camera.shift < from || start + camera.shift > to),
    );
}
