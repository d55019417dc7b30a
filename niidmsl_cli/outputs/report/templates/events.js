// The filters, the shared timeline, the list of events and the player.
const PAGE_LENGTH = 48;
const LEAST_DRAG = 6; // pixels; a shorter drag is a click
const KINDS = { motion: "Motion", left: "Left", removed: "Removed" };
const DAY = 86400;

// Times of day are seconds since 1970 as if in UTC, so that the reader's time zone changes nothing.
function timeOfDay(wall, withDate) {
  const text = new Date(Math.round(wall * 10) * 100).toISOString();
  return text.slice(withDate ? 0 : 11, 21).replace("T", " ");
}

function wallAt(seconds) {
  const [time, wall] = REVIEW.anchors.findLast(([time]) => time <= seconds) ?? REVIEW.anchors[0];
  return wall + seconds - time;
}

function secondsAt(wanted) {
  const [time, wall] = REVIEW.anchors.findLast(([, wall]) => wall <= wanted) ?? REVIEW.anchors[0];
  return time + wanted - wall;
}

const spansDays = () => REVIEW.span[1] - REVIEW.span[0] > DAY;

// A place on the timeline: its time of day if that is known, or else the time from the start.
function clock(seconds) {
  return REVIEW.anchors ? timeOfDay(wallAt(seconds), spansDays()) : elapsed(seconds);
}

// An event's own camera may know the time of day when the timeline does not.
function eventTime(event, end, withDate) {
  const wall = event.clocks[Number(end)];
  return wall === null ? elapsed(end ? event.end : event.start) : timeOfDay(wall, withDate);
}

function elapsed(seconds) {
  const tenths = Math.round(seconds * 10);
  const pad = (value) => String(Math.floor(value)).padStart(2, "0");
  return `${pad(tenths / 36000)}:${pad((tenths / 600) % 60)}:${pad((tenths / 10) % 60)}.${tenths % 10}`;
}

// Without a date, the first such time in the footage, or else the nearest to it.
function readTimeOfDay(text) {
  const [, date, hours, minutes, seconds] = text.match(/^(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?):(\d\d)(?::(\d\d(?:\.\d*)?))?$/) ?? [];
  const ofDay = 3600 * hours + 60 * minutes + Number(seconds ?? 0);
  if (date) return secondsAt(Date.parse(date) / 1000 + ofDay);
  const [first, last] = REVIEW.span.map(wallAt);
  const later = ofDay + DAY * Math.ceil((first - ofDay) / DAY);
  return secondsAt(first - (later - DAY) < later - last ? later - DAY : later);
}

// Seconds, m:s or h:m:s.
function readElapsed(text) {
  const isTime = /^(\d+:){0,2}\d+(\.\d*)?$/.test(text);
  return isTime ? text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0) : NaN;
}

// An empty or invalid field sets no limit, and an invalid one is marked.
function readTime(field, unlimited) {
  const text = field.value.trim();
  const time = REVIEW.anchors ? readTimeOfDay(text) : readElapsed(text);
  field.setCustomValidity(Number.isNaN(time) && text ? "Expected a time such as 1:30:00" : "");
  return Number.isNaN(time) ? unlimited : time;
}

function setUpPlayer(dialog) {
  const find = (selector) => dialog.querySelector(selector);
  const video = find("video");
  let events = [];
  let position = 0;

  const showStill = (reason) => {
    video.hidden = Boolean(reason);
    find(".still").hidden = !reason;
    find(".no-clip").textContent = reason;
  };
  const stop = () => {
    video.removeAttribute("src");
    video.load();
  };
  const open = (list, index) => {
    [events, position] = [list, index];
    const event = events[position];
    const camera = REVIEW.cameras[event.camera];
    find("h2").textContent = `${KINDS[event.kind]} · ${camera.name}, event ${event.number}`;
    find(".facts").textContent =
      `${eventTime(event, false, true)} to ${eventTime(event, true, false)} · frames ${event.frames.join("–")} · ` +
      `${event.area.toLocaleString("en")} pixels${event.file ? ` · ${event.file}` : ""}`;
    const section = document.getElementById(`camera${event.camera + 1}`);
    dialog.style.setProperty("--shape", section.style.getPropertyValue("--shape"));
    find(".map img").src = section.querySelector(".ground")?.src ?? "data:,";
    find(".object").src = event.thumbnail ?? "data:,";
    find("svg").setAttribute("viewBox", `0 0 ${camera.width} ${camera.height}`);
    ["x", "y", "width", "height"].forEach((name, i) => find("rect").setAttribute(name, event.box[i]));
    if (event.clip) video.src = event.clip;
    else stop();
    showStill(event.clip ? "" : "This event has no clip. Clips are made with --write default,clips.");
    find(".earlier").disabled = position === 0;
    find(".later").disabled = position === events.length - 1;
    if (!dialog.open) dialog.showModal();
  };

  video.addEventListener("error", () => showStill("The clip cannot be played. Keep this page in its folder."));
  dialog.addEventListener("close", stop);
  find(".earlier").addEventListener("click", () => open(events, position - 1));
  find(".later").addEventListener("click", () => open(events, position + 1));
  return open;
}

// Returns a function that draws the chosen events and stretch of time.
function setUpTimeline(plot, onDrag, onClick) {
  const [low, high] = REVIEW.span;
  const lanes = [...plot.querySelectorAll(".lane")];
  const band = plot.querySelector(".chosen");
  const share = (time) => Math.min(Math.max((time - low) / (high - low), 0), 1);
  const timeAt = (x) => {
    const box = plot.getBoundingClientRect();
    return low + Math.min(Math.max((x - box.left) / box.width, 0), 1) * (high - low);
  };
  // Bars that would coincide on the screen are drawn once.
  const bars = (spans, top = 0, bottom = 10) => {
    const edge = (time) => Math.round(1000 * share(time));
    const shapes = spans.map(({ start, end }) => `M${edge(start)} ${top}H${edge(end)}V${bottom}H${edge(start)}Z`);
    return [...new Set(shapes)].join("");
  };
  const mark = (from, to) => {
    band.hidden = from === -Infinity && to === Infinity;
    band.style.left = `${100 * share(from)}%`;
    band.style.right = `${100 - 100 * share(to)}%`;
  };

  let press = null;
  const dragged = (x) => (Math.abs(x - press.x) < LEAST_DRAG ? null : [press.x, x].sort((a, b) => a - b).map(timeAt));
  plot.addEventListener("pointerdown", (down) => {
    press = { x: down.clientX, camera: lanes.indexOf(down.target.closest(".lane")) };
    plot.setPointerCapture(down.pointerId);
  });
  plot.addEventListener("pointermove", (move) => {
    if (press && dragged(move.clientX)) mark(...dragged(move.clientX));
  });
  plot.addEventListener("pointerup", (up) => {
    if (press && dragged(up.clientX)) onDrag(...dragged(up.clientX));
    else if (press) onClick(press.camera, timeAt(up.clientX));
  });
  plot.addEventListener("lostpointercapture", () => (press = null));

  return (chosen, from, to) => {
    mark(from, to);
    lanes.forEach((lane, camera) => {
      const draw = (style, path) => lane.querySelector(`.${style}`).setAttribute("d", path);
      const own = chosen.filter((event) => event.camera === camera);
      const ofKind = (kind) => own.filter((event) => event.kind === kind);
      draw("recorded", bars([REVIEW.cameras[camera]]));
      draw("excluded", bars(REVIEW.events.filter((event) => event.camera === camera), 4));
      draw("motion", bars(ofKind("motion"), 4));
      for (const kind of ["left", "removed"]) draw(kind, bars(ofKind(kind), 0, 6));
    });
  };
}

function setUpEvents(section, showPaths) {
  const find = (selector) => section.querySelector(selector);
  const form = find(".filters");
  const fields = form.elements;
  const play = setUpPlayer(find("dialog"));
  let chosen = [];
  let first = 0;

  const card = (event, index) => {
    const element = find("template").content.firstElementChild.cloneNode(true);
    const [picture, kind, time, facts] = element.children;
    if (event.thumbnail) picture.src = event.thumbnail;
    kind.classList.add(event.kind);
    kind.textContent = `${KINDS[event.kind]} #${event.number}${event.clip ? " ▸" : ""}`;
    time.textContent = eventTime(event, false, spansDays());
    facts.textContent = [
      REVIEW.cameras.length > 1 && REVIEW.cameras[event.camera].name,
      event.kind === "motion" && `${event.duration.toFixed(1)}\u00a0s`,
      `${event.area.toLocaleString("en")}\u00a0px`,
    ].filter(Boolean).join(" · ");
    element.addEventListener("click", () => play(chosen, first + index));
    return element;
  };
  const showPage = (start) => {
    first = start;
    const page = chosen.slice(first, first + PAGE_LENGTH);
    const [from, to, matching, all] = [first + 1, first + page.length, chosen.length, REVIEW.events.length]
      .map((count) => count.toLocaleString("en"));
    const hasPages = chosen.length > PAGE_LENGTH;
    find(".cards").replaceChildren(...page.map(card));
    find(".count").textContent =
      `${matching} of ${all} event${all === "1" ? "" : "s"}${hasPages ? `; showing ${from}–${to}` : ""}`;
    find(".earlier").hidden = find(".later").hidden = !hasPages;
    find(".earlier").disabled = first === 0;
    find(".later").disabled = first + PAGE_LENGTH >= chosen.length;
  };
  const filter = () => {
    const [from, to] = [readTime(fields.from, -Infinity), readTime(fields.to, Infinity)];
    const [least, most] = [Number(fields.least.value), Number(fields.most.value || Infinity)];
    const kinds = Object.keys(KINDS).filter((kind) => fields[kind].checked);
    const [camera, order] = [fields.camera.value, fields.order.value];
    chosen = REVIEW.events.filter(
      (event) =>
        kinds.includes(event.kind) &&
        (camera === "" || event.camera === Number(camera)) &&
        event.end >= from && event.start <= to &&
        event.area >= least && event.area <= most,
    );
    if (order !== "start") chosen.sort((a, b) => b[order] - a[order]);
    drawTimeline(chosen, from, to);
    showPaths(from, to);
    showPage(0);
  };
  const drawTimeline = setUpTimeline(
    find(".lanes .plot"),
    (from, to) => {
      [fields.from.value, fields.to.value] = [clock(from), clock(to)];
      filter();
    },
    (camera, time) => {
      const distance = (event) =>
        event.camera === camera ? Math.max(event.start - time, time - event.end) : Infinity;
      const distances = chosen.map(distance);
      const least = Math.min(...distances);
      if (least < Infinity) play(chosen, distances.indexOf(least));
    },
  );

  form.addEventListener("input", filter);
  form.addEventListener("reset", () => setTimeout(filter)); // the fields are reset after this event
  find(".earlier").addEventListener("click", () => showPage(first - PAGE_LENGTH));
  find(".later").addEventListener("click", () => showPage(first + PAGE_LENGTH));
  filter();
}
