# promtool test rules alerts.test.yml
# In each case the instance "faulty" must raise that one alert, and "sound", which is just short of it, none.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: ClickdBreakerTripped
    interval: 1m
    input_series:
      - {series: 'clickd_breaker{state="tripped",instance="faulty"}', values: 0 1x5}
      - {series: 'clickd_learning{state="halted",instance="faulty"}', values: 0 1x5}
      - {series: 'clickd_problems{instance="faulty"}', values: 0 1x5}
      - {series: 'clickd_breaker{state="tripped",instance="sound"}', values: 0x6}
      - {series: 'clickd_learning{state="halted",instance="sound"}', values: 0x6}
      - {series: 'clickd_problems{instance="sound"}', values: 0x6}
      - &up {series: 'up{job="clickd"}', values: 1x400}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="ClickdBreakerTripped",instance="faulty"}', value: 1}]
  - name: ClickdBreakerHolding
    interval: 1m
    input_series:
      - {series: 'clickd_breaker{state="holding",instance="faulty"}', values: 1x20}
      - {series: 'clickd_breaker{state="holding",instance="sound"}', values: 0x9 1x10}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdBreakerHolding",instance="faulty"}', value: 1}]
  - name: ClickdLearningHalted
    interval: 1m
    input_series:
      - {series: 'clickd_learning{state="halted",instance="faulty"}', values: 1x5}
      - {series: 'clickd_breaker{state="tripped",instance="faulty"}', values: 0x5}
      - {series: 'clickd_learning{state="halted",instance="sound"}', values: 0x4 1}
      - {series: 'clickd_breaker{state="tripped",instance="sound"}', values: 0x5}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="ClickdLearningHalted",instance="faulty"}', value: 1}]
  - name: ClickdLearningPaused
    interval: 1m
    input_series:
      - {series: 'clickd_learning{state="paused",instance="faulty"}', values: 1x70}
      - {series: 'clickd_learning{state="paused",instance="sound"}', values: 0x19 1x50}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples: [{labels: '{alertname="ClickdLearningPaused",instance="faulty"}', value: 1}]
  - name: ClickdBacklog
    interval: 1m
    input_series:
      - {series: 'clickd_backlog_seconds{instance="faulty"}', values: 0+20x20}
      - {series: 'clickd_learning{state="running",instance="faulty"}', values: 1x20}
      - {series: 'clickd_backlog_seconds{instance="sound"}', values: 900-20x20}
      - {series: 'clickd_learning{state="running",instance="sound"}', values: 1x20}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdBacklog",instance="faulty"}', value: 1}]
  - name: ClickdNoFeedback
    interval: 1m
    input_series:
      - {series: 'clickd_examples_accepted_total{instance="faulty"}', values: 7x60}
      - {series: 'clickd_scores_total{instance="faulty"}', values: 0+9x60}
      - {series: 'clickd_examples_accepted_total{instance="sound"}', values: 7+1x60}
      - {series: 'clickd_scores_total{instance="sound"}', values: 0+9x60}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 60m
        exp_samples: [{labels: '{alertname="ClickdNoFeedback",instance="faulty"}', value: 1}]
  - name: ClickdImpressionsCutShort
    interval: 1m
    input_series:
      - {series: 'clickd_impressions_cut_short_total{instance="faulty"}', values: 3x9 4x20}
      - {series: 'clickd_impressions_cut_short_total{instance="sound"}', values: 3x30}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdImpressionsCutShort",instance="faulty"}', value: 1}]
  - name: ClickdClicksLate
    interval: 1m
    input_series:
      - {series: 'clickd_clicks_late_total{instance="faulty"}', values: 0+6x90}
      - {series: 'clickd_clicks_joined_total{instance="faulty"}', values: 0+100x90}
      - {series: 'clickd_clicks_late_total{instance="sound"}', values: 0+4x90}
      - {series: 'clickd_clicks_joined_total{instance="sound"}', values: 0+100x90}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 90m
        exp_samples: [{labels: '{alertname="ClickdClicksLate",instance="faulty"}', value: 1}]
  - name: ClickdClicksOrphaned
    interval: 1m
    input_series:
      - {series: 'clickd_clicks_orphaned_total{instance="faulty"}', values: 0+6x90}
      - {series: 'clickd_clicks_joined_total{instance="faulty"}', values: 0+100x90}
      - {series: 'clickd_clicks_orphaned_total{instance="sound"}', values: 0+4x90}
      - {series: 'clickd_clicks_joined_total{instance="sound"}', values: 0+100x90}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 90m
        exp_samples: [{labels: '{alertname="ClickdClicksOrphaned",instance="faulty"}', value: 1}]
  - name: ClickdEventsRejected
    interval: 1m
    input_series:
      - {series: 'clickd_events_rejected_total{instance="faulty"}', values: 0+1x40}
      - {series: 'clickd_events_rejected_total{instance="sound"}', values: 0x9 1x30}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples: [{labels: '{alertname="ClickdEventsRejected",instance="faulty"}', value: 1}]
  - name: ClickdExamplesSkipped
    interval: 1m
    input_series:
      - {series: 'clickd_examples_skipped_total{instance="faulty"}', values: 3x9 4x20}
      - {series: 'clickd_examples_skipped_total{instance="sound"}', values: 3x30}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdExamplesSkipped",instance="faulty"}', value: 1}]
  - name: ClickdRedisDown
    interval: 1m
    input_series:
      - {series: 'clickd_redis_connected{instance="faulty"}', values: 1 0x9}
      - {series: 'clickd_redis_connected{instance="sound"}', values: 1x7 0x2}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ClickdRedisDown",instance="faulty"}', value: 1}]
  - name: ClickdRedisGap
    interval: 1m
    input_series:
      - {series: 'clickd_redis_gaps_total{instance="faulty"}', values: 3x9 4x20}
      - {series: 'clickd_redis_gaps_total{instance="sound"}', values: 3x30}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdRedisGap",instance="faulty"}', value: 1}]
  - name: ClickdMiscalibrated
    interval: 1m
    input_series:
      - {series: 'clickd_live_calibration{instance="faulty"}', values: 0.79x30 1.26x40}
      - {series: 'clickd_live_calibration{instance="sound"}', values: 0.81x30 1.24x40}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples: [{labels: '{alertname="ClickdMiscalibrated",instance="faulty"}', value: 1}]
  - name: ClickdLearningHarms
    interval: 1m
    input_series:
      - {series: 'clickd_sample_normalized_entropy{model="learning",instance="faulty"}', values: 0.92x70}
      - {series: 'clickd_sample_normalized_entropy{model="frozen",instance="faulty"}', values: 0.9x70}
      - {series: 'clickd_sample_normalized_entropy{model="learning",instance="sound"}', values: 0.905x70}
      - {series: 'clickd_sample_normalized_entropy{model="frozen",instance="sound"}', values: 0.9x70}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples: [{labels: '{alertname="ClickdLearningHarms",instance="faulty"}', value: 1}]
  - name: ClickdWorseThanAverage
    interval: 1m
    input_series:
      - {series: 'clickd_live_normalized_entropy{instance="faulty"}', values: 1.01x40}
      - {series: 'clickd_live_normalized_entropy{instance="sound"}', values: 0.99x40}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples: [{labels: '{alertname="ClickdWorseThanAverage",instance="faulty"}', value: 1}]
  - name: ClickdFeatureMissing
    interval: 1m
    input_series:
      - {series: 'clickd_feature_missing_total{feature="user",instance="faulty"}', values: 0+10x369 3750+60x30}
      - {series: 'clickd_feature_values_total{feature="user",instance="faulty"}', values: 0+100x400}
      - {series: 'clickd_feature_missing_total{feature="user",instance="sound"}', values: 0+60x400}
      - {series: 'clickd_feature_values_total{feature="user",instance="sound"}', values: 0+100x400}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 400m
        exp_samples: [{labels: '{alertname="ClickdFeatureMissing",instance="faulty"}', value: 1}]
  - name: ClickdRequestsFail
    interval: 1m
    input_series:
      - {series: 'clickd_requests_total{method="Predict",code="OK",instance="faulty"}', values: 0+1000x15}
      - {series: 'clickd_requests_total{method="Predict",code="INTERNAL",instance="faulty"}', values: 0+11x15}
      - {series: 'clickd_requests_total{method="Predict",code="OK",instance="sound"}', values: 0+1000x15}
      - {series: 'clickd_requests_total{method="Predict",code="INTERNAL",instance="sound"}', values: 0+9x15}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="ClickdRequestsFail",instance="faulty"}', value: 1}]
  - name: ClickdScoringSlow
    interval: 1m
    input_series:
      - {series: 'clickd_request_duration_seconds_bucket{method="Predict",le="0.025",instance="faulty"}', values: 0+980x20}
      - {series: 'clickd_request_duration_seconds_bucket{method="Predict",le="0.05",instance="faulty"}', values: 0+1000x20}
      - {series: 'clickd_request_duration_seconds_bucket{method="Predict",le="+Inf",instance="faulty"}', values: 0+1000x20}
      - {series: 'clickd_request_duration_seconds_bucket{method="Predict",le="0.025",instance="sound"}', values: 0+995x20}
      - {series: 'clickd_request_duration_seconds_bucket{method="Predict",le="0.05",instance="sound"}', values: 0+1000x20}
      - {series: 'clickd_request_duration_seconds_bucket{method="Predict",le="+Inf",instance="sound"}', values: 0+1000x20}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdScoringSlow",instance="faulty"}', value: 1}]
  - name: ClickdDown
    interval: 1m
    input_series:
      - {series: 'up{instance="faulty",job="clickd"}', values: 1 0x4}
      - {series: 'up{instance="sound",job="clickd"}', values: 1x4 0}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="ClickdDown",instance="faulty"}', value: 1}]
  - name: ClickdProblem
    interval: 1m
    input_series:
      - {series: 'clickd_problems{instance="faulty"}', values: 1x20}
      - {series: 'clickd_problems{instance="sound"}', values: 1x9 0x10}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdProblem",instance="faulty"}', value: 1}]
  - name: ClickdCheckpointRefused
    interval: 1m
    input_series:
      - {series: 'clickd_watch_refusals_total{instance="faulty"}', values: 3x9 4x20}
      - {series: 'clickd_watch_refusals_total{instance="sound"}', values: 3x30}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdCheckpointRefused",instance="faulty"}', value: 1}]
  - name: ClickdSnapshotsFail
    interval: 1m
    input_series:
      - {series: 'clickd_snapshot_failures_total{instance="faulty"}', values: 3x9 4x20}
      - {series: 'clickd_snapshot_failures_total{instance="sound"}', values: 3x30}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdSnapshotsFail",instance="faulty"}', value: 1}]
  - name: ClickdDamaged
    interval: 1m
    input_series:
      - {series: 'clickd_damaged_files{instance="faulty"}', values: 0x4 1x25}
      - {series: 'clickd_damaged_files{instance="sound"}', values: 0x14 1x5 0x10}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="ClickdDamaged",instance="faulty"}', value: 1}]
  - name: ClickdDamageFound
    interval: 1m
    input_series:
      - {series: 'clickd_damage_found_total{instance="faulty"}', values: 0x9 1x20}
      - {series: 'clickd_damage_found_total{instance="sound"}', values: 1x30}
      - {series: 'clickd_journal_damage_total{instance="journal"}', values: 0x9 1x20}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClickdDamageFound",instance="faulty"}', value: 1}
          - {labels: '{alertname="ClickdDamageFound",instance="journal"}', value: 1}
  - name: no daemon is known at all
    interval: 1m
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="ClickdDown"}', value: 1}]
  - name: ClickdReplicaStale
    interval: 1m
    input_series:
      - {series: 'clickd_replica_stale_seconds{instance="faulty"}', values: 0+60x5}
      - {series: 'clickd_replica_stale_seconds{instance="sound"}', values: 50x5}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="ClickdReplicaStale",instance="faulty"}', value: 1}]
  - name: ClickdIdsDegraded
    interval: 1m
    input_series:
      - {series: 'clickd_degraded_ids_total{instance="faulty"}', values: 0+9x10}
      - {series: 'clickd_degraded_ids_total{instance="sound"}', values: 0 9 18x8}
      - *up
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ClickdIdsDegraded",instance="faulty"}', value: 1}]
