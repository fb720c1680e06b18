// What each part of the page says. A view has the reading of `now`, the oldest of the last minute,
// and the `moments` of the charts.

import { calibrationChart, timeChart } from "./charts.js";
import {
  brief, colored, count, decimal, duration, element, note, NOTHING, percent, plain, roundPercent,
  shareBar, show, table,
} from "./elements.js";
import { callsBetween, featuresBetween, isScoring, lookupsBetween } from "./rates.js";

const MOST_IGNORED_COLUMNS = 12;
const STATE_COLORS = { running: "good", paused: "second", halted: "bad", off: "faint" };

function notice(color, heading, reasons) {
  const lines = reasons.map((reason) => element("p", {}, reason));
  return element("div", { class: `notice ${color}` }, element("b", {}, heading), lines);
}

function noticesOf({ learning, problems }) {
  if (learning === "halted") return [notice("bad", "Learning has halted; serving goes on", problems)];
  const pause = "By clickd pause, or by a rollback. Feedback waits in the journal for clickd resume.";
  return [
    ...(learning === "paused" ? [notice("second", "Learning is paused", [pause])] : []),
    ...(problems.length ? [notice("bad", "Problems", problems)] : []),
  ];
}

function showHeader({ now }) {
  document.title = `${now.name}: ${now.learning} · clickd`;
  show("name", now.name);
  show("learning", colored(`badge ${STATE_COLORS[now.learning]}`, `learning: ${now.learning}`));
  const part = now.role === "replica" ? ["a replica"] : [`breaker ${now.breaker}`];
  if (now.lease) part.push(`lease ${now.lease}`, `published to step ${count(now.published_step)}`);
  const facts = [now.device_description, ...part, `Redis ${now.redis}`];
  show("identity", [...facts, `release ${now.release}`].join(" · "));
  show("notices", noticesOf(now));
}

function learningTiles(now, latest) {
  const frozen = now.sample.frozen.auc, gain = now.sample.learning.auc - frozen;
  const against = `${gain < 0 ? "" : "+"}${decimal(gain)} against frozen`;
  return [
    ["Live AUC", decimal(now.live.auc), frozen === null ? "no frozen sample" : against],
    ["Examples learned", count(now.examples_learned), `${brief(latest.learned)} a second`],
    ["Backlog", count(now.backlog), `the oldest for ${duration(now.backlog_seconds)}`],
  ];
}

function replicaTiles(now) {
  return [
    ["Step", count(now.step), `of ${now.version}`],
    ["Lag", duration(now.lag_seconds), `up to date ${duration(now.stale_seconds)} ago`],
    ["Degraded ids", count(now.degraded_ids), "that Redis did not give in time"],
  ];
}

function showTiles({ now, minuteAgo, moments }) {
  const latest = moments.at(-1), minute = callsBetween(minuteAgo, now, isScoring);
  const tiles = [
    ["Requests a second", brief(latest.requests), `${brief(latest.scores)} candidates`],
    ["Latency, p99", duration(minute.p99), `mean ${duration(minute.mean)}`],
    ["Cache hits", percent(lookupsBetween(undefined, now).cache), `${brief(now.rows)} rows in all`],
    ...(now.role === "replica" ? replicaTiles(now) : learningTiles(now, latest)),
  ];
  const tile = ([name, figure, detail]) =>
    element("div", { class: "tile" }, colored("faint", name), element("b", {}, figure), element("small", {}, detail));
  show("tiles", tiles.map(tile));
}

function showRequests({ now, moments }) {
  show("requests-chart", timeChart(moments, [
    ["scoring", "first", (m) => m.requests],
    ["feedback", "second", (m) => m.feedback],
    ["errors", "bad", (m) => m.errors],
  ], brief));
  const rows = Object.keys(now.traffic.calls).flatMap((method) => {
    const calls = callsBetween(undefined, now, (m) => m === method);
    const errors = colored(calls.errors ? "bad" : "", count(calls.errors));
    return calls.count || method === "Predict" ? [[method, count(calls.count), errors]] : [];
  });
  show("requests", table(["since the start", "calls", "errors"], rows));
}

function showLatency({ now, minuteAgo, moments }) {
  show("latency-chart", timeChart(moments, [
    ["p50", "first", (m) => m.scoring.median],
    ["p99", "second", (m) => m.scoring.p99],
  ], duration, { least: 1e-4 }));
  const rows = [["last minute", minuteAgo], ["since the start", undefined]].map(([name, before]) => {
    const { mean, median, p99 } = callsBetween(before, now, isScoring);
    return [name, ...[mean, median, p99].map(duration)];
  });
  show("latency", table(["", "mean", "p50", "p99"], rows));
}

function showCache({ now, moments }) {
  const tiers = [["cache", "first"], ["buffer", "third"], ["store", "second"], ["redis", "bad"]]
    .filter(([tier]) => tier in now.cache.lookups);
  const series = tiers.map(([tier, color]) => [tier, color, (m) => m.tiers[tier]]);
  show("cache-chart", timeChart(moments, series, roundPercent, { least: 1 }));
  const shares = lookupsBetween(undefined, now), { lookups, rows, capacity } = now.cache;
  const lines = tiers.map(([tier, color]) => [tier, count(lookups[tier]), shareBar(shares[tier], color)]);
  show("cache", table([`${brief(rows)} of ${brief(capacity)} slots in use`, "lookups", "share"], lines));
}

function showQuality({ now, moments }) {
  const { learning, frozen } = now.sample;
  const sides = [
    ["learning", "first", (m) => m.sample.learning.normalized_entropy],
    ["frozen checkpoint", "second", (m) => m.sample.frozen.normalized_entropy],
  ];
  const series = frozen.examples ? sides : [["live", "first", (m) => m.live.normalized_entropy]];
  show("quality-chart", timeChart(moments, series, plain, { fromZero: false }));
  const row = (name, key, format) => [name, ...[now.live, learning, frozen].map((q) => format(q[key]))];
  show("quality", table(["", "all recent", "a sample", "frozen, on it"], [
    row("AUC", "auc", decimal),
    row("logloss", "logloss", decimal),
    row("norm. entropy", "normalized_entropy", decimal),
    row("calibration", "calibration", decimal),
    row("examples", "examples", count),
  ]));
  show("calibration", calibrationChart(now.calibration_bins));
}

function showBacklog({ now, moments }) {
  show("backlog-chart", timeChart(moments, [["backlog", "first", (m) => m.backlog]], brief, { least: 3 }));
  show("backlog", table([], [
    ["from feedback to serving, p50", duration(now.feedback_to_serving_seconds)],
    ["impressions that wait for a click", count(now.impressions_waiting)],
    ["examples accepted", count(now.examples_accepted)],
    ["examples skipped or dropped", count(now.examples_skipped + now.examples_dropped)],
    ["events rejected", count(now.events_rejected)],
    ["journal", `${plain(now.journal_bytes / 2 ** 20)} MiB`],
  ]));
}

function showFeatures({ now, minuteAgo }) {
  const all = featuresBetween(undefined, now), recent = featuresBetween(minuteAgo, now);
  const rows = now.features.map(({ name }, i) => [
    name,
    shareBar(all[i].missing, "second"), colored("faint", percent(recent[i].missing)),
    shareBar(all[i].unknown, "third"), colored("faint", percent(recent[i].unknown)),
  ]);
  show("features", table(["", "missing", "last minute", "unknown ids", "last minute"], rows));
  const ignored = [...now.traffic.ignored_columns].sort((a, b) => b[1] - a[1]);
  const names = ignored.slice(0, MOST_IGNORED_COLUMNS).map(([name, n]) => `${name} (${count(n)})`);
  const more = ignored.length > names.length ? " and more" : "";
  show("ignored", names.length ? `Sent, but no feature of the model: ${names.join(", ")}${more}` : []);
}

function outcomeOf({ report, refusal }) {
  if (refusal !== undefined) return [colored("bad", "refused"), `: ${refusal}`];
  if (report === undefined) return [colored("second", "under way")];
  const gate = report.gate ? `; gate: ${report.gate.verdict}` : "";
  const examples = `caught up on ${count(report.examples_caught_up)} examples, ` +
    `left ${count(report.examples_left_behind)} behind`;
  return [colored("good", `became ${report.version}`), `${gate}; ${examples}`];
}

function showVersions({ now }) {
  const { snapshot } = now;
  show("versions", table([], [
    ["serving", [element("b", {}, now.version), ` at step ${count(now.step)}, committed to ${count(now.committed_step)}`]],
    ["previous", now.previous_version || NOTHING],
    ["snapshot", snapshot ? `${snapshot.path}, ${duration(snapshot.age_seconds)} old` : NOTHING],
  ], "prose"));
  const rows = now.rollouts.map((rollout) => [
    rollout.time.slice(5, 19).replace("T", " "),
    element("div", {}, element("div", {}, `${rollout.action} ${rollout.path}`), outcomeOf(rollout)),
  ]);
  show("rollouts", rows.length ? table(["UTC", "since the start"], rows, "prose") : note("No load or rollback since the start."));
}

export function showPanels(view) {
  const learns = view.now.role !== "replica";
  for (const section of document.querySelectorAll(".of-learning")) section.hidden = !learns;
  for (const panel of [showHeader, showTiles, showRequests, showLatency, showCache, showFeatures]) panel(view);
  for (const panel of learns ? [showQuality, showBacklog, showVersions] : []) panel(view);
}
