// Lines over time, and the calibration plot, as SVG.

import { colored, count, element, note, roundPercent, shape } from "./elements.js";

const WIDTH = 380, LEFT = 50, RIGHT = 16, TOP = 8;
const SPANS = [30, 60, 120, 300];

// Round values that enclose the range, about `wanted` steps apart.
function ticks(low, high, wanted) {
  const rough = (high - low || Math.abs(high) || wanted) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough * 0.999);
  const first = Math.floor(low / step), last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

function scale(values, from, to) {
  const low = values[0], high = values.at(-1);
  return (value) => Number((from + ((to - from) * (value - low)) / (high - low)).toFixed(1));
}

// Each axis has `values` to mark, and their `format`.
function frame(title, height, bottom, across, up) {
  const x = scale(across.values, LEFT, WIDTH - RIGHT), y = scale(up.values, bottom, TOP);
  const label = (at, anchor, text) => shape("text", { ...at, "text-anchor": anchor }, text);
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": title });
  for (const value of up.values) {
    svg.append(shape("path", { class: "grid", d: `M${LEFT} ${y(value)}H${WIDTH - RIGHT}` }));
    svg.append(label({ x: LEFT - 6, y: y(value) + 4 }, "end", up.format(value)));
  }
  for (const value of across.values)
    svg.append(label({ x: x(value), y: bottom + 15 }, "middle", across.format(value)));
  return { svg, x, y, label };
}

// A point without a value breaks the line. One that stands alone shows as a dot.
function line(points, color, { x, y }) {
  const steps = points.map(([across, up], i) => {
    if (!Number.isFinite(up)) return "";
    return `${Number.isFinite(points[i - 1]?.[1]) ? "L" : "M"}${x(across)} ${y(up)}h0`;
  });
  return shape("path", { class: `line ${color}`, d: steps.join("") });
}

function ago(seconds) {
  return seconds === 0 ? "now" : seconds % 60 ? `−${-seconds} s` : `−${-seconds / 60} min`;
}

// Each of `series` is [name, color, a function from one of `moments` to its value].
export function timeChart(moments, series, format, { fromZero = true, least = 0 } = {}) {
  const now = moments.at(-1).clock;
  const span = SPANS.find((seconds) => seconds >= now - moments[0].clock) ?? SPANS.at(-1);
  const lines = series.map(([, , value]) => moments.map((m) => [m.clock - now, value(m)]));
  const values = lines.flat().map(([, value]) => value).filter(Number.isFinite);
  const low = fromZero || !values.length ? 0 : Math.min(...values);
  const plot = frame(
    series.map(([name]) => name).join(", "), 122, 102,
    { values: [-span, -span / 2, 0], format: ago },
    { values: ticks(low, Math.max(least, ...values), 3), format },
  );
  plot.svg.append(...lines.map((points, i) => line(points, series[i][1], plot)));
  const legend = series.map(([name, color]) => colored(color, name));
  return [element("p", { class: "legend" }, legend), plot.svg];
}

export function calibrationChart(bins) {
  if (!bins.length) return note("No example has been learned yet.");
  const highest = Math.max(...bins.flatMap((bin) => [bin.predicted, bin.observed]));
  const axis = { values: ticks(0, highest, 5), format: roundPercent }, end = axis.values.at(-1);
  const plot = frame("Observed against predicted click rate", 268, 232, axis, axis);
  const { svg, x, y, label } = plot;
  svg.append(
    shape("path", { class: "ideal", d: `M${x(0)} ${y(0)}L${x(end)} ${y(end)}` }),
    line(bins.map((bin) => [bin.predicted, bin.observed]), "first", plot),
    label({ x: x(end / 2), y: 264 }, "middle", "predicted"),
    label({ transform: `translate(10 ${y(end / 2)}) rotate(-90)` }, "middle", "observed"),
  );
  for (const { examples, predicted, observed } of bins) {
    const rates = `${roundPercent(predicted)} predicted, ${roundPercent(observed)} observed`;
    const title = shape("title", {}, `${count(examples)} examples: ${rates}`);
    svg.append(shape("circle", { class: "mark first", cx: x(predicted), cy: y(observed), r: 4 }, title));
  }
  return svg;
}
