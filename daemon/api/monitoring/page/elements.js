// Builds the page's elements, and words its numbers. Text only ever enters as a text node.

const STEERING = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

// As the daemon's logs show such characters.
export function shown(text) {
  const escaped = (byte) => "\\x" + byte.toString(16).padStart(2, "0");
  return text.replace(STEERING, (c) => Array.from(new TextEncoder().encode(c), escaped).join(""));
}

function nodes(children) {
  return children.flat().map((child) => (child instanceof Node ? child : shown(String(child))));
}

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...nodes(children));
  return made;
}

export function element(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// What has not changed stays, so that it can be selected and copied.
export function show(id, ...children) {
  const place = document.getElementById(id);
  const next = filled(place.cloneNode(false), {}, children);
  if (!next.isEqualNode(place)) place.replaceChildren(...next.childNodes);
}

export function table(headings, rows, kind = "") {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const head = headings.length ? [element("thead", {}, row("th", headings))] : [];
  const body = element("tbody", {}, rows.map((cells) => row("td", cells)));
  return element("table", { class: kind }, head, body);
}

export const colored = (color, ...children) => element("span", { class: color }, ...children);
export const note = (text) => element("p", { class: "note" }, text);

export function shareBar(share, color) {
  if (!Number.isFinite(share)) return NOTHING;
  const bar = colored(`bar ${color}`);
  bar.style.setProperty("--share", `${100 * share}%`);
  return [bar, colored("share", percent(share))];
}

// Each of these takes null and NaN, which stand for a figure that is undefined.
export const NOTHING = "–";
const defined = (format) => (x) => (Number.isFinite(x) ? format(x) : NOTHING);
const inEnglish = (options) => defined(new Intl.NumberFormat("en", options).format);

export const count = inEnglish({ maximumFractionDigits: 0 });
export const brief = inEnglish({ notation: "compact", maximumSignificantDigits: 3 });
export const decimal = inEnglish({ minimumFractionDigits: 4, maximumFractionDigits: 4 });
export const plain = inEnglish({ maximumSignificantDigits: 4 });
export const roundPercent = inEnglish({ style: "percent", maximumSignificantDigits: 3 });
export const percent = defined((x) => (x > 0 && x < 5e-4 ? "<0.1%" : `${(100 * x).toFixed(1)}%`));
export const duration = defined((seconds) => {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"]];
  const [size, name] = units.find(([least]) => seconds >= least) ?? [1, "s"];
  return `${Number((seconds / size).toPrecision(3))} ${name}`;
});
