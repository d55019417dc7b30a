// A camera's section: its sampled frames, its map with one scene at a time, and its list of scenes.
const MOST_PATHS = 400; // the longest are drawn
const MOST_STRETCHES = 1000;

function setUpViewer(viewer, camera) {
  const slider = viewer.querySelector("input");
  const snapshots = [...viewer.querySelectorAll(".panes")];
  const plot = viewer.querySelector(".plot");
  const [low, high] = [viewer.dataset.low, viewer.dataset.high].map(Number);
  const share = ({ dataset }) => (dataset.time - low) / (high - low);

  const show = () => {
    const chosen = snapshots[slider.value];
    const label = `Frame ${chosen.dataset.frame} at ${clock(Number(chosen.dataset.time))}`;
    for (const snapshot of snapshots) snapshot.hidden = snapshot !== chosen;
    viewer.querySelector("output").textContent = label;
    slider.setAttribute("aria-valuetext", label);
    viewer.querySelector(".cursor").style.left = `${100 * share(chosen)}%`;
    drawTicks(plot, low, high);
  };
  slider.addEventListener("input", show);
  plot.addEventListener("click", (click) => {
    const box = plot.getBoundingClientRect();
    const distances = snapshots.map((snapshot) => Math.abs(share(snapshot) - (click.clientX - box.left) / box.width));
    slider.value = distances.indexOf(Math.min(...distances));
    show();
  });
  for (const moment of ["pageshow", "resize"]) addEventListener(moment, show);
  drawBands(plot, "gap", gapsOf(camera), [low + 1e-3, high]);
  show();
}

function listScenes(details, camera) {
  const { shots } = camera;
  const gaps = gapsOf(camera).filter(([start, end]) => start > shots[0][0] && end < shots.at(-1)[1]);
  const rows = [
    ...shots.map(([start, end, scene, ...frames]) => [start, end, scene ? `Scene ${scene}` : "No usable picture", frames.join("–")]),
    ...gaps.map((gap) => [...gap, "No footage", ""]),
  ].sort((a, b) => a[0] - b[0]);
  const blanks = shots.filter(([, , scene]) => !scene);
  details.hidden = rows.length < 2;
  details.querySelector("summary").textContent = [
    `${counted(cutsOf(camera).length, "change")} of scene`,
    gaps.length && counted(gaps.length, "gap"),
    blanks.length && `${counted(blanks.length, "time")} without a usable picture`,
  ].filter(Boolean).join(", ");
  for (const [start, end, shows, frames] of rows.slice(0, MOST_STRETCHES)) {
    const cells = [clock(start), clock(end), shows].map((text) => element("td", "", text));
    details.querySelector("tbody").insertRow().append(...cells, element("td", "number", frames));
  }
}

// Returns a function that shows the paths of the chosen objects.
function setUpMap(panel, camera) {
  const find = (selector) => panel.querySelector(selector);
  const scene = () => Number(find("[name=scene]").value);
  const showShapes = setUpDrawing(panel, camera, scene);
  let objects = [];

  const show = () => {
    const { picture, heat } = camera.scenes.find(({ number }) => number === scene());
    const journeys = objects.filter((object) => object.points.length && object.scene === scene());
    const longest = journeys.toSorted((a, b) => b.length - a.length).slice(0, MOST_PATHS);
    find(".ground").src = picture;
    if (heat) find(".heat").src = heat;
    find(".heat").hidden = !(heat && find("[name=heat]").checked);
    find(".paths").replaceChildren(...(find("[name=paths]").checked ? longest.map(pathElement) : []));
    find(".longest").textContent =
      longest.length < journeys.length ? `These are the longest ${longest.length} of ${counted(journeys.length, "path")}.` : "";
    showShapes();
  };
  find(".toolbar").addEventListener("input", show);
  return (chosen) => {
    objects = chosen;
    show();
  };
}

// Returns the same.
function setUpCamera(section, index) {
  const camera = REVIEW.cameras[index];
  const [viewer, panel] = [".viewer", ".activity-map"].map((selector) => section.querySelector(selector));
  if (camera.shots.length) {
    section.querySelector(".extent").textContent = `· ${clock(camera.shots[0][0], true)} to ${clock(camera.shots.at(-1)[1])}`;
    listScenes(section.querySelector(".scenes"), camera);
  }
  if (viewer) setUpViewer(viewer, camera);
  const showPaths = panel && setUpMap(panel, camera);
  return (objects) => showPaths?.(objects.filter((object) => object.camera === index));
}
