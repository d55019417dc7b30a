// The filters, and the list of events or objects.
const PAGE_LENGTH = 48;

function cardOf(item, template) {
  const card = template.content.firstElementChild.cloneNode(true);
  const [picture, kind, time, facts] = card.children;
  if (thumbnailOf(item)) picture.src = thumbnailOf(item);
  kind.classList.add(item.kind);
  kind.textContent = `${KINDS[item.kind]} #${item.number}${filmOf(item) ? "\u00a0▸" : ""}`;
  time.textContent = clock(item.start, false);
  facts.textContent = [
    HAS_DATES && clock(item.start).slice(0, 10),
    REVIEW.cameras.length > 1 && REVIEW.cameras[item.camera].name,
    item.labels.join(", "),
    item.duration && lasting(item.duration),
    item.tracks?.length > 1 ? counted(item.tracks.length, "object") : `${item.area.toLocaleString("en")}\u00a0px`,
  ].filter(Boolean).join(" · ");
  return card;
}

// What the form chooses. Times that cannot be used choose everything, and `problem` says why.
function readChoice(fields) {
  const labels = [...fields.labels.elements].filter((box) => box.checked).map((box) => box.value);
  const choice = {
    periods: [[-Infinity, Infinity]],
    problem: "",
    hasCamera: (camera) => fields.camera.value === "" || camera === Number(fields.camera.value),
    hasLabel: (own) => !own.length || own.some((label) => labels.includes(label)),
    hasShape: (own) => !fields.shape.value || own.includes(fields.shape.value),
    hasTime: (start, end) => choice.periods.some(([from, to]) => end >= from && start <= to),
    hasArea: (area) => area >= Number(fields.least.value) && area <= Number(fields.most.value || Infinity),
    has: (item) =>
      choice.hasCamera(item.camera) && choice.hasLabel(item.labels) && choice.hasShape(item.shapes) && choice.hasTime(item.start, item.end),
  };
  try {
    choice.periods = readPeriods(fields.from.value, fields.to.value);
    const isRecorded = REVIEW.cameras.some(({ shots }) => shots.some(([start, end]) => choice.hasTime(start, end)));
    if (!isRecorded) choice.problem = `There is no footage of that time. It runs from ${clock(REVIEW.span[0], true)} to ${clock(REVIEW.span[1], true)}.`;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    choice.problem = `${error.message} All times are shown.`;
  }
  return choice;
}

// `onChoice` is called with what the form chooses, and `onView` with that and the timeline's view.
function setUpEvents(section, onChoice, onView) {
  const find = (selector) => section.querySelector(selector);
  const form = find(".filters");
  const fields = form.elements;
  const play = setUpPlayer(find("dialog"));
  let choice = null;
  let chosen = [];
  let first = 0;

  const showPage = (start) => {
    first = start;
    const page = chosen.slice(first, first + PAGE_LENGTH);
    const hasPages = chosen.length > PAGE_LENGTH;
    const [matching, from, to] = [chosen.length, first + 1, first + page.length].map((count) => count.toLocaleString("en"));
    const all = counted(REVIEW[fields.list.value].length, fields.list.value.slice(0, -1));
    const cards = page.map((item) => cardOf(item, find("template")));
    cards.forEach((card, index) => card.addEventListener("click", () => play(chosen, start + index)));
    find(".cards").replaceChildren(...cards);
    find(".count").textContent = `${matching} of ${all}${hasPages ? `; showing ${from}–${to}` : ""}`;
    find(".pages .earlier").hidden = find(".pages .later").hidden = !hasPages;
    find(".pages .earlier").disabled = first === 0;
    find(".pages .later").disabled = first + PAGE_LENGTH >= chosen.length;
  };
  const filter = () => {
    const [all, order] = [REVIEW[fields.list.value], fields.order.value];
    choice = readChoice(fields);
    chosen = all.filter((item) => (fields[item.kind]?.checked ?? true) && choice.has(item) && choice.hasArea(item.area));
    if (order !== "start") chosen.sort((a, b) => b[order] - a[order]);
    fields.kinds.hidden = all !== REVIEW.events;
    find(".problem").textContent = choice.problem;
    drawTimeline(all, chosen, choice.periods);
    showPage(0);
    onChoice(choice);
  };
  const drawTimeline = setUpTimeline(section, {
    onDrag: (from, to) => {
      [fields.from.value, fields.to.value] = [clock(from), clock(to)];
      filter();
    },
    onPick: (item) => play(chosen, chosen.indexOf(item)),
    onZoom: (view) => onView(choice, view),
  });

  const shapes = REVIEW.cameras.flatMap(({ shapes }) => shapes.map(({ kind, name }) => [`${kind} ${name}`, name]));
  for (const [key, name] of new Map(shapes)) fields.shape.add(new Option(name, key));
  form.addEventListener("input", filter);
  form.addEventListener("submit", (submit) => submit.preventDefault());
  form.addEventListener("reset", () => setTimeout(filter)); // the fields are reset after this event
  addEventListener("pageshow", filter); // a browser may restore the fields without telling
  find(".pages .earlier").addEventListener("click", () => showPage(first - PAGE_LENGTH));
  find(".pages .later").addEventListener("click", () => showPage(first + PAGE_LENGTH));
  filter();
}
