// The dialog that plays an event or an object, or shows it on its scene.
const KINDS = { motion: "Motion", left: "Left", removed: "Removed", object: "Object" };
const LEAD_IN = 1; // seconds of a clip before its object comes

const OBJECTS = new Map(REVIEW.objects.map((object) => [`${object.camera} ${object.number}`, object]));

function objectsOf(item) {
  return item.kind === "object" ? [item] : item.tracks.flatMap((track) => OBJECTS.get(`${item.camera} ${track}`) ?? []);
}

function thumbnailOf(item) {
  const track = item.kind === "object" ? item.number : item.track;
  return item.thumbnail ?? REVIEW.cameras[item.camera].thumbnails[track];
}

// An object's clip is that of the first event in which it moves.
const FILMED = new Map(
  REVIEW.events
    .filter((event) => event.clip && event.kind === "motion")
    .flatMap((event) => objectsOf(event).map((object) => [object, event]))
    .reverse(),
);
const filmOf = (item) => (item.clip ? item : FILMED.get(item));

function boxAt({ boxes, start }, time) {
  const wanted = 1000 * (time - start);
  const next = boxes.findIndex(([elapsed]) => elapsed >= wanted - 1);
  if (next < 0 || wanted < -1) return null;
  const [before, after] = [boxes[Math.max(next - 1, 0)], boxes[next]];
  const share = clamp((wanted - before[0]) / (after[0] - before[0] || 1), 0, 1);
  return before.map((value, index) => value + share * (after[index] - value)).slice(1);
}

function pathElement(object) {
  const group = svgElement("g", { stroke: object.colour });
  const title = svgElement("title", {});
  title.textContent = `Object ${object.number}, ${clock(object.start)} to ${clock(object.end)}`;
  const end = svgElement("path", { class: "dots", d: `M${object.points.slice(-2)}h0` });
  group.append(title, svgElement("polyline", { points: object.points.join(" ") }), end);
  return group;
}

function factsOf(item) {
  const start = clock(item.start, true);
  const stay = item.until ? `taken at ${clock(item.until)}` : "no removal was seen";
  const times = { left: `${start}; ${stay}`, removed: start };
  return [
    times[item.kind] ?? `${start} to ${clock(item.end, false)}`,
    !REVIEW.anchors && item.clock && `the camera's clock said ${item.clock.slice(0, 19).replace("T", " ")}`,
    `${item.frames.length > 1 ? "frames" : "frame"} ${item.frames.join("–")}`,
    REVIEW.cameras[item.camera].scenes.length > 1 && item.scene && `scene ${item.scene}`,
    item.tracks?.length > 1 && counted(item.tracks.length, "object"),
    item.labels.join(", "),
    counted(item.area, "pixel"),
    item.kind === "object" && `went ${item.distance ?? counted(item.length, "pixel")}`,
    item.shapes.join(", "),
    item.file,
  ].filter(Boolean).join(" · ");
}

// Returns a function that opens one of a list of items.
function setUpPlayer(dialog) {
  const find = (selector) => dialog.querySelector(selector);
  const video = find("video");
  const rectangle = ([x, y, width, height]) => svgElement("rect", { x, y, width, height });
  let items = [];
  let position = 0;

  const showStill = (reason) => {
    find(".stage").hidden = Boolean(reason);
    find(".still").hidden = !reason;
    find(".no-clip").textContent = reason;
  };
  const stop = () => {
    video.removeAttribute("src");
    video.load();
  };
  const markObjects = () => {
    const item = items[position];
    if (!dialog.open || !filmOf(item)) return;
    const time = filmOf(item).clipStart + video.currentTime;
    const isStill = item.kind === "left" || item.kind === "removed";
    const boxes = isStill ? [item.box] : objectsOf(item).map((object) => boxAt(object, time));
    find(".stage svg").replaceChildren(...boxes.filter(Boolean).map(rectangle));
  };
  const markEachFrame = () => {
    markObjects();
    if (!video.paused) requestAnimationFrame(markEachFrame);
  };
  const open = (list, index) => {
    if (!list[index]) return;
    [items, position] = [list, index];
    const item = items[position];
    const [camera, film] = [REVIEW.cameras[item.camera], filmOf(item)];
    find("h2").textContent = `${KINDS[item.kind]} · ${camera.name}, ${item.kind === "object" ? "track" : "event"} ${item.number}`;
    find(".facts").textContent = factsOf(item);
    const section = document.getElementById(`camera${item.camera + 1}`);
    dialog.style.setProperty("--shape", section.style.getPropertyValue("--shape"));
    for (const svg of dialog.querySelectorAll("svg")) svg.setAttribute("viewBox", `0 0 ${camera.width} ${camera.height}`);
    find(".still .map img").src = camera.scenes.find(({ number }) => number === item.scene)?.picture ?? "data:,";
    find(".thumbnail").src = thumbnailOf(item) ?? "data:,";
    const journeys = objectsOf(item).filter((object) => object.points.length && object.scene === item.scene);
    find(".paths").replaceChildren(...journeys.slice(0, MOST_PATHS).map(pathElement));
    find(".still rect").replaceWith(rectangle(item.box ? [...item.corner, ...item.box.slice(2)] : [0, 0, 0, 0]));
    find(".stage svg").replaceChildren();
    if (film) {
      video.src = film.clip;
      video.currentTime = film === item ? 0 : Math.max(item.start - LEAD_IN - film.clipStart, 0);
    } else stop();
    showStill(film ? "" : "There is no clip of this. Clips are made with --write default,clips.");
    if (!dialog.open) dialog.showModal();
    find(".earlier").disabled = position === 0;
    find(".later").disabled = position === items.length - 1;
    if (document.activeElement.disabled) find("[autofocus]").focus();
  };

  video.addEventListener("error", () => showStill("The clip cannot be played. Keep this page in its folder."));
  video.addEventListener("play", markEachFrame);
  video.addEventListener("timeupdate", markObjects);
  dialog.addEventListener("close", stop);
  find(".earlier").addEventListener("click", () => open(items, position - 1));
  find(".later").addEventListener("click", () => open(items, position + 1));
  // While the video has the focus, the arrows move through it instead.
  addEventListener("keydown", (key) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key.key];
    if (step && dialog.open && key.target !== video && !(key.altKey || key.metaKey)) open(items, position + step);
  });
  return open;
}
