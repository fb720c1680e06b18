// Asks the daemon for its figures, again and again, and keeps those of the last minutes.

import { element, show } from "./elements.js";
import { showPanels } from "./panels.js";
import { momentOf } from "./rates.js";

const INTERVAL_MS = 1000, PATIENCE_MS = 10000;
const CHART_SECONDS = 300, RECENT_SECONDS = 60;

// A reading sorts the live examples, of which there may be a million. However long that takes,
// an open page gets no more than this share of a thread.
const BUSY_SHARE = 0.02;

let readings = [], moments = [];

function take(now) {
  if (readings.at(-1)?.traffic.started !== now.traffic.started) readings = moments = [];
  const within = (seconds) => (earlier) => earlier.clock >= now.clock - seconds;
  readings = readings.filter(within(RECENT_SECONDS));
  moments = [...moments.filter(within(CHART_SECONDS)), momentOf(readings.at(-1), now)];
  readings.push(now);
  showPanels({ now, minuteAgo: readings[0], moments });
}

async function read() {
  const options = { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) };
  const reply = await fetch("page/figures", options).catch(() => undefined);
  if (reply?.ok) return reply.json();
  if (reply?.status === 503) throw new Error("The daemon is starting or stopping.");
  throw new Error(reply ? `The daemon answers ${reply.status}.` : "The daemon does not answer.");
}

async function refresh() {
  let failure;
  try {
    take(await read());
    document.querySelector("main").hidden = false;
  } catch (error) {
    const age = moments.length ? "These figures are out of date. " : "";
    const advice = element("p", {}, `${age}The page keeps trying.`);
    failure = element("div", { class: "notice bad" }, element("b", {}, error.message), advice);
  }
  show("connection", failure ?? []);
  document.body.classList.toggle("stale", failure !== undefined);
}

for (;;) {
  if (!document.hidden || !moments.length) await refresh();
  const sparing = (1000 * (readings.at(-1)?.took ?? 0)) / BUSY_SHARE;
  const pause = Math.min(Math.max(INTERVAL_MS, sparing), 10 * INTERVAL_MS);
  await new Promise((resume) => setTimeout(resume, pause));
}
