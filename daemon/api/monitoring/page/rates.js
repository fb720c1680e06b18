// What happened between two readings of the daemon's figures, which only count upwards.

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const isScoring = (method) => /Predict|Infer/.test(method);
export const isFeedback = (method) => /Feedback/.test(method);

// The calls of the chosen methods; since the daemon's start if there is no reading `before`.
export function callsBetween(before, now, isChosen) {
  const methods = Object.keys(now.traffic.calls).filter(isChosen);
  const total = (reading, value) => sum(methods.map((m) => value(reading.traffic.calls[m])));
  const growth = (value) => total(now, value) - (before ? total(before, value) : 0);
  const bounds = now.traffic.bucket_bounds;
  const buckets = bounds.map((_, i) => growth((calls) => calls.buckets[i]));
  return {
    count: sum(buckets),
    errors: growth((calls) => calls.errors),
    mean: growth((calls) => calls.seconds) / sum(buckets),
    median: quantile(0.5, buckets, bounds),
    p99: quantile(0.99, buckets, bounds),
  };
}

// As Prometheus estimates it: evenly spread within a bucket, and no more than the last bound.
function quantile(share, buckets, bounds) {
  let rank = share * sum(buckets);
  for (const [i, calls] of buckets.entries()) {
    const low = bounds[i - 1] ?? 0, high = bounds[i] ?? low;
    if (calls > 0 && rank <= calls) return low + ((high - low) * rank) / calls;
    rank -= calls;
  }
  return NaN;
}

// The counts of the cache and of the features begin anew with each version.
const ofSameVersion = (before, now) => (before?.version === now.version ? before : undefined);

export function lookupsBetween(before, now) {
  const earlier = ofSameVersion(before, now)?.cache.lookups;
  const tiers = Object.entries(now.cache.lookups).map(([t, n]) => [t, n - (earlier?.[t] ?? 0)]);
  const all = sum(tiers.map(([, lookups]) => lookups));
  return Object.fromEntries(tiers.map(([tier, lookups]) => [tier, lookups / all]));
}

export function featuresBetween(before, now) {
  const earlier = ofSameVersion(before, now)?.features;
  return now.features.map((feature, i) => {
    const growth = (key) => feature[key] - (earlier?.[i]?.[key] ?? 0);
    return {
      missing: growth("missing") / growth("values"),
      unknown: growth("unknown_ids") / growth("ids"),
    };
  });
}

// One point of the charts. Without a reading `before`, its rates are NaN.
export function momentOf(before, now) {
  const seconds = now.clock - before?.clock;
  const scoring = callsBetween(before ?? now, now, isScoring);
  return {
    clock: now.clock,
    scoring,
    requests: scoring.count / seconds,
    feedback: callsBetween(before, now, isFeedback).count / seconds,
    errors: callsBetween(before, now, () => true).errors / seconds,
    scores: (now.traffic.scores - before?.traffic.scores) / seconds,
    learned: Math.max(0, now.examples_learned - before?.examples_learned) / seconds,
    tiers: lookupsBetween(before ?? now, now),
    sample: now.sample,
    live: now.live,
    backlog: now.backlog,
  };
}
