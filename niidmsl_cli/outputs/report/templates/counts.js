// The totals of the zones and lines, and a chart of each by period.
const MOST_CHARTS = 12;

// `series` holds a title, a colour's class and the value of each bin by its start.
function drawBars(chart, camera, series, [low, high]) {
  const plot = chart.querySelector(".plot");
  const shown = (values) => [...values].filter(([start]) => start < high && start + camera.bin > low);
  const most = series.reduce((most, [, , values]) => shown(values).reduce((most, [, value]) => Math.max(most, value), most), 1);
  const power = 10 ** Math.floor(Math.log10(most));
  const step = power * (most / power > 5 ? 2 : 1);
  const top = step * Math.ceil(most / step);
  const levels = Array.from({ length: Math.round(top / step) + 1 }, (_, count) => count * step);
  const x = (time) => (100 * clamp((time - low) / (high - low), 0, 1)).toFixed(2);
  const width = (0.9 * camera.bin) / series.length;
  const bar = (start, value) => `M${x(start)} 100V${100 - (100 * value) / top}H${x(start + width)}V100Z`;
  plot.querySelector("svg").append(
    svgElement("path", { class: "grid", d: levels.map((level) => `M0 ${100 - (100 * level) / top}H100`).join("") }),
    ...series.map(([, colour, values], index) =>
      svgElement("path", { class: colour, d: shown(values).map(([start, value]) => bar(start + index * width, value)).join("") }),
    ),
  );
  for (const level of levels) plot.appendChild(element("span", "y", level.toLocaleString("en"))).style.bottom = `${(100 * level) / top}%`;
  chart.querySelector(".legend").append(...series.map(([title, colour]) => element("span", `key ${colour}`, title)), `per ${lasting(camera.bin)}`);
  drawBands(plot, "gap", gapsOf(camera), [low, high]);
  plot.append(plot.querySelector("svg"));
  drawTicks(plot, low, high);
}

// Each chosen zone and line with its values by bin: `left`, `right`, `visits` and `seconds`.
function talliesOf(choice) {
  return REVIEW.cameras.flatMap((camera, index) => {
    if (!camera.tallies || !choice.hasCamera(index)) return [];
    const chosen = camera.shapes.filter(({ kind, name }) => choice.hasShape([`${kind} ${name}`]));
    const empty = () => ({ left: new Map(), right: new Map(), visits: new Map(), seconds: new Map() });
    const found = new Map(chosen.map((shape) => [`${shape.kind} ${shape.name}`, { camera, shape, ...empty() }]));
    for (const [start, name, direction, label, count, seconds] of camera.tallies) {
      const tally = found.get(`${direction ? "line" : "zone"} ${name}`);
      if (!tally || !choice.hasLabel(label ? [label] : [])) continue;
      const add = (values, value) => values.set(start, (values.get(start) ?? 0) + value);
      add(tally[direction ?? "visits"], count);
      add(tally.seconds, seconds);
    }
    return [...found.values()];
  });
}

function showCounts(section, choice, view) {
  const find = (selector) => section.querySelector(selector);
  const tallies = talliesOf(choice);
  const title = ({ camera, shape }) => (REVIEW.cameras.length > 1 ? `${camera.name}: ${shape.name}` : shape.name);
  const sum = (values) => values.values().reduce((sum, value) => sum + value, 0);
  find("tbody").replaceChildren();
  find(".columns").replaceChildren();
  for (const tally of tallies) {
    const [left, right, visits] = [tally.left, tally.right, tally.visits].map((values) => sum(values).toLocaleString("en"));
    const cells = tally.shape.kind === "line" ? [left, right, "", ""] : ["", "", visits, lasting(sum(tally.seconds))];
    find("tbody").insertRow().append(element("th", "", title(tally)), ...cells.map((text) => element("td", "number", text)));
  }
  const charts = tallies.flatMap((tally) =>
    (tally.shape.kind === "line"
      ? [[["Left", "colour0", tally.left], ["Right", "colour1", tally.right]]]
      : [[["Visits", "colour2", tally.visits]], [["Seconds spent", "colour4", tally.seconds]]]
    ).map((series) => [tally, series]),
  );
  const placed = charts.slice(0, MOST_CHARTS).map(([tally]) => {
    const chart = find(".columns").appendChild(find("template").content.firstElementChild.cloneNode(true));
    chart.querySelector("h4").textContent = title(tally);
    chart.querySelector("svg").setAttribute("aria-label", `${title(tally)} by period`);
    return chart;
  });
  placed.forEach((chart, index) => drawBars(chart, charts[index][0].camera, charts[index][1], view));
  find(".rest").textContent = [
    charts.length > MOST_CHARTS && "Choose a zone or a line above to see the charts of the others.",
    REVIEW.cameras.some(({ tallies }) => !tallies) && "Some counts are too many to show. They are in counts.csv; a longer --bin gives fewer.",
  ].filter(Boolean).join(" ");
}
