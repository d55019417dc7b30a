// The page's one clock: the time of day if that is known, or else the time from the start.
// Times of day are seconds since 1970 as if in UTC, so that the reader's time zone changes nothing.
const DAY = 86400;
const TICK_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const TICK_PIXELS = 70;

function wallAt(seconds) {
  if (!REVIEW.anchors) return seconds;
  const [time, wall] = REVIEW.anchors.findLast(([time]) => time <= seconds) ?? REVIEW.anchors[0];
  return wall + seconds - time;
}

// A time of day that the clock skipped is taken for the moment at which it did so.
function secondsAt(wanted) {
  if (!REVIEW.anchors) return wanted;
  const ends = (index) => REVIEW.anchors[index + 1]?.[0] ?? Infinity;
  const index = REVIEW.anchors.findIndex(([time, wall], index) => time + wanted - wall < ends(index));
  const [time, wall] = REVIEW.anchors[index];
  return index ? Math.max(time, time + wanted - wall) : time + wanted - wall;
}

const dayOf = (wall) => Math.floor(wall / DAY);
const dateOf = (wall) => new Date(1000 * wall).toISOString().slice(0, 10);
const HAS_DATES = Boolean(REVIEW.anchors) && new Set(REVIEW.span.map((time) => dayOf(wallAt(time)))).size > 1;

function hoursOf(seconds) {
  const tenths = Math.round(seconds * 10);
  const pad = (value) => String(Math.floor(value)).padStart(2, "0");
  return `${pad(tenths / 36000)}:${pad((tenths / 600) % 60)}:${pad((tenths / 10) % 60)}.${tenths % 10}`;
}

function clock(seconds, withDate = HAS_DATES) {
  if (!REVIEW.anchors) return hoursOf(seconds);
  const wall = Math.round(10 * wallAt(seconds)) / 10;
  return `${withDate ? `${dateOf(wall)} ` : ""}${hoursOf(wall - DAY * dayOf(wall))}`;
}

function lasting(seconds) {
  return seconds < 60 ? `${seconds.toFixed(1)}\u00a0s` : hoursOf(Math.round(seconds)).slice(0, -2);
}

// Labels at round times, with the date under the first and under each that begins a day.
function drawTicks(plot, low, high) {
  const least = (high - low) / Math.max(plot.clientWidth / TICK_PIXELS, 2);
  const step = TICK_STEPS.find((step) => step >= least) ?? DAY * Math.ceil(least / DAY);
  const labels = [];
  let day = null;
  const first = Math.ceil(wallAt(low) / step - 1e-6);
  for (let count = first; count <= first + (high - low) / step + 1; count++) {
    const [wall, time] = [count * step, secondsAt(count * step)];
    if (time < low - 1e-3 || time > high + 1e-3) continue;
    const label = element("span", "x", hoursOf(REVIEW.anchors ? wall % DAY : wall).slice(0, step < 1 ? 10 : step < 60 ? -2 : -5));
    if (HAS_DATES && dayOf(wall) !== day) label.append(element("small", "", dateOf(wall).slice(5)));
    day = dayOf(wall);
    label.style.left = `${(100 * (time - low)) / (high - low)}%`;
    labels.push(label);
  }
  for (const old of plot.querySelectorAll(".x")) old.remove();
  plot.append(...labels);
}

// Null if the text is empty. `isDaily` marks a time of day that has no date.
function readTime(text, name) {
  if (!text) return null;
  if (!REVIEW.anchors) {
    if (!/^(\d+(\.\d*)?|(\d+:)(\d\d?:)?\d\d?(\.\d*)?)$/.test(text)) throw new RangeError(`${name}: give a time from the start, such as 90 or 1:30:00.`);
    return { wall: text.split(":").reduce((sum, part) => 60 * sum + Number(part), 0) };
  }
  const [, date, hours, minutes, seconds = 0] = text.match(/^(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d*)?))?$/) ?? [];
  const ofDay = 3600 * hours + 60 * minutes + Number(seconds);
  const midnight = date ? Date.parse(date) / 1000 : 0;
  if (!(ofDay <= DAY) || Number.isNaN(midnight) || (date && dateOf(midnight) !== date)) {
    throw new RangeError(`${name}: give a time of day, such as 23:30, 23:30:15 or ${dateOf(wallAt(REVIEW.span[0]))} 23:30.`);
  }
  return { wall: midnight + ofDay, isDaily: !date };
}

// The stretches of the timeline that two fields choose. "To" is the first such time after "From",
// and two times of day mean every day. A RangeError says what is wrong with them.
function readPeriods(fromText, toText) {
  const [from, to] = [readTime(fromText.trim(), "From"), readTime(toText.trim(), "To")];
  const [first, last] = REVIEW.span.map(wallAt);
  const after = (ofDay, wall) => ofDay + DAY * (dayOf(wall - ofDay) + 1);
  const nearest = ({ wall, isDaily }) => {
    const later = after(wall, first - 1e-3);
    return !isDaily ? wall : first - (later - DAY) < later - last ? later - DAY : later;
  };
  let walls;
  if (from?.isDaily && to?.isDaily) {
    const recorded = REVIEW.cameras.flatMap(({ shots }) =>
      shots.flatMap(([start, end]) =>
        Array.from({ length: Math.ceil((end - start) / DAY) + 2 }, (_, day) => dayOf(wallAt(start)) + day - 1),
      ),
    );
    walls = [...new Set(recorded)].map((day) => DAY * day + from.wall).map((start) => [start, after(to.wall, start)]);
  } else if (from && to) {
    const start = from.isDaily ? after(from.wall, to.wall - 1e-3) - DAY : from.wall;
    walls = [[start, to.isDaily ? after(to.wall, start) : to.wall]];
    if (walls[0][0] > walls[0][1]) throw new RangeError("“To” comes before “From”.");
  } else {
    return [[from ? secondsAt(nearest(from)) : -Infinity, to ? secondsAt(nearest(to)) : Infinity]];
  }
  return walls.map((pair) => pair.map(secondsAt));
}
