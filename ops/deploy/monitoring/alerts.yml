# Prometheus's alert rules for clickd. The thresholds are places to start. `runbook` is a section of
# the manual's docs/runbook.md, which says what to do.
groups:
  - name: clickd-learning-has-stopped
    rules:
      - alert: ClickdBreakerTripped
        expr: clickd_breaker{state="tripped"} == 1
        labels: {severity: critical}
        annotations:
          summary: The circuit breaker has halted learning.
          runbook: runbook.md#learning-has-stopped
      - alert: ClickdBreakerHolding
        expr: clickd_breaker{state="holding"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Clicks look wrong, and the circuit breaker holds learning back.
          runbook: runbook.md#learning-has-stopped
      - alert: ClickdLearningHalted
        expr: |
          clickd_learning{state="halted"} == 1
          unless ignoring (state) clickd_breaker{state="tripped"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Steps or commits fail, so learning has halted.
          runbook: runbook.md#learning-has-stopped
      - alert: ClickdLearningPaused
        expr: clickd_learning{state="paused"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Learning has been paused for an hour.
          runbook: runbook.md#learning-has-stopped
  - name: clickd-feedback-is-lost-or-late
    rules:
      - alert: ClickdBacklog
        expr: |
          clickd_backlog_seconds > 60 and delta(clickd_backlog_seconds[10m]) > 0
          and ignoring (state) clickd_learning{state="running"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Feedback waits {{ $value | humanizeDuration }} to be learned, and that is rising.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdNoFeedback
        expr: |
          increase(clickd_examples_accepted_total[15m]) == 0
          and increase(clickd_scores_total[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Ads are scored, but no example reaches the journal.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdImpressionsCutShort
        expr: increase(clickd_impressions_cut_short_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The journal cannot hold one join window.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdClicksLate
        expr: |
          increase(clickd_clicks_late_total[1h]) > 0.05 * increase(clickd_clicks_joined_total[1h])
          and increase(clickd_clicks_late_total[1h]) > 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of clicks come after their window has closed.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdClicksOrphaned
        expr: |
          increase(clickd_clicks_orphaned_total[1h]) > 0.05 * increase(clickd_clicks_joined_total[1h])
          and increase(clickd_clicks_orphaned_total[1h]) > 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of clicks have no impression.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdEventsRejected
        expr: increase(clickd_events_rejected_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: A sender keeps sending feedback that cannot be used.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdExamplesSkipped
        expr: increase(clickd_examples_skipped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Examples were skipped instead of learned.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdRedisDown
        expr: clickd_redis_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis is out of reach.
          runbook: runbook.md#feedback-is-lost-or-late
      - alert: ClickdRedisGap
        expr: increase(clickd_redis_gaps_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Redis lost feedback, so clicked impressions may be learned as negatives.
          runbook: runbook.md#feedback-is-lost-or-late
  - name: clickd-scores-are-getting-worse
    rules:
      - alert: ClickdMiscalibrated
        expr: clickd_live_calibration < 0.8 or clickd_live_calibration > 1.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Scores are {{ $value | printf "%.2f" }} times the click rate.
          runbook: runbook.md#scores-are-getting-worse
      - alert: ClickdLearningHarms
        expr: |
          clickd_sample_normalized_entropy{model="learning"}
          > ignoring (model) 1.01 * clickd_sample_normalized_entropy{model="frozen"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model scores worse than the checkpoint that it started from.
          runbook: runbook.md#scores-are-getting-worse
      - alert: ClickdWorseThanAverage
        expr: clickd_live_normalized_entropy > 1
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: The model scores worse than the average click rate would.
          runbook: runbook.md#scores-are-getting-worse
      - alert: ClickdFeatureMissing
        expr: |
          rate(clickd_feature_missing_total[10m]) / rate(clickd_feature_values_total[10m])
          - rate(clickd_feature_missing_total[6h] offset 10m)
          / rate(clickd_feature_values_total[6h] offset 10m) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The feature {{ $labels.feature }} is missing far more often than it was.
          runbook: runbook.md#scores-are-getting-worse
  - name: clickd-requests-fail-or-are-slow
    rules:
      - alert: ClickdRequestsFail
        expr: |
          sum without (code) (rate(clickd_requests_total{code!="OK"}[5m]))
          / sum without (code) (rate(clickd_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of {{ $labels.method }} calls fail.'
          runbook: runbook.md#requests-fail-or-are-slow
      - alert: ClickdScoringSlow
        expr: |
          histogram_quantile(0.99, rate(clickd_request_duration_seconds_bucket{
            method=~"Predict|ModelInfer|HttpPredict|HttpInfer"}[5m])) > 0.025
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The p99 of {{ $labels.method }} is {{ $value | humanizeDuration }}.
          runbook: runbook.md#requests-fail-or-are-slow
  - name: clickd-rollouts-and-the-process
    rules:
      - alert: ClickdDown
        expr: up{job="clickd"} == 0 or absent(up{job="clickd"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: clickd does not serve.
          runbook: runbook.md#rollouts-and-the-process
      - alert: ClickdProblem
        expr: clickd_problems > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A fault lasts, and `clickd status` describes it.
          runbook: runbook.md#rollouts-and-the-process
      - alert: ClickdCheckpointRefused
        expr: increase(clickd_watch_refusals_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A checkpoint in the watched folder was refused.
          runbook: runbook.md#rollouts-and-the-process
      - alert: ClickdSnapshotsFail
        expr: increase(clickd_snapshot_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A snapshot could not be written.
          runbook: runbook.md#rollouts-and-the-process
  - name: clickd-storage
    rules:
      - alert: ClickdDamaged
        expr: clickd_damaged_files > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A file in the state folder is damaged, and has not been repaired.
          runbook: runbook.md#damage
      - alert: ClickdDamageFound
        expr: >-
          increase(clickd_damage_found_total[1h]) > 0 or increase(clickd_journal_damage_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The disk has changed what the daemon stored.
          runbook: runbook.md#damage
  - name: clickd-fleet
    rules:
      - alert: ClickdReplicaStale
        expr: clickd_replica_stale_seconds > 60
        labels: {severity: critical}
        annotations:
          summary: A replica no longer follows a learner.
          runbook: runbook.md#a-fleet
      - alert: ClickdIdsDegraded
        expr: increase(clickd_degraded_ids_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica scores without rows that Redis does not give in time.
          runbook: runbook.md#a-fleet
