# For promtool test rules. Each alert fires for its fault, and none for a healthy replica or a short outage.
rule_files: [../../../deploy/helm/precept/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: healthy, with one short outage of the store
    interval: 1m
    input_series:
      - {series: 'up{job="precept"}', values: 1+0x30}
      - {series: precept_halted, values: 0+0x30}
      - {series: precept_commit_failures_total, values: 0+0x17 5+0x12}
      - {series: 'precept_commit_sync_seconds_bucket{le="0.1"}', values: 0+100x30}
      - {series: 'precept_commit_sync_seconds_bucket{le="+Inf"}', values: 0+100x30}
      - {series: 'precept_call_duration_seconds_count{code="OK"}', values: 0+1000x30}
      - {series: 'precept_call_duration_seconds_count{code="UNAVAILABLE"}', values: 0+1x30}
      - {series: 'precept_call_duration_seconds_count{code="INVALID_ARGUMENT"}', values: 0+500x30}
      - {series: precept_calls_shed_total, values: 7+0x30}
      - {series: precept_backup_lag_seconds, values: 4+0x19 30 4+0x10}
      - {series: precept_backup_conflicts_total, values: 0+0x30}
      - {series: precept_source_failures_total, values: 3+0x30}
      - {series: precept_webhook_lag_seconds, values: 2+0x30}
      - {series: precept_webhook_set_aside_events, values: 0+0x30}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
  - name: every fault
    interval: 1m
    input_series:
      - {series: 'up{job="precept"}', values: 0+0x30}
      - {series: precept_halted, values: 1+0x30}
      - {series: precept_commit_failures_total, values: 0+5x30}
      - {series: 'precept_commit_sync_seconds_bucket{le="0.1"}', values: 0+50x30}
      - {series: 'precept_commit_sync_seconds_bucket{le="0.8"}', values: 0+100x30}
      - {series: 'precept_commit_sync_seconds_bucket{le="+Inf"}', values: 0+100x30}
      - {series: 'precept_call_duration_seconds_count{code="OK"}', values: 0+100x30}
      - {series: 'precept_call_duration_seconds_count{code="INTERNAL"}', values: 0+5x30}
      - {series: precept_calls_shed_total, values: 0+1x30}
      - {series: precept_backup_lag_seconds, values: 0+60x30}
      - {series: precept_backup_conflicts_total, values: 1+0x30} # from before the first scrape
      - {series: precept_source_failures_total, values: 0+1x30}
      - {series: 'precept_webhook_lag_seconds{instance="a"}', values: 0+60x30}
      - {series: 'precept_webhook_lag_seconds{instance="b"}', values: 0+60x30}
      - {series: precept_webhook_set_aside_events, values: 2+0x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PreceptDown"}', value: 1}
          - {labels: '{alertname="PreceptReplicaDown"}', value: 1}
          - {labels: '{alertname="PreceptHalted"}', value: 1}
          - {labels: '{alertname="PreceptCommitsFailing"}', value: 1}
          - {labels: '{alertname="PreceptCommitsSlow"}', value: 1}
          - {labels: '{alertname="PreceptCallsFailing"}', value: 1}
          - {labels: '{alertname="PreceptSheddingCalls"}', value: 1}
          - {labels: '{alertname="PreceptBackupBehind"}', value: 1}
          - {labels: '{alertname="PreceptBackupConflict"}', value: 1}
          - {labels: '{alertname="PreceptSourceFailing"}', value: 1}
          - {labels: '{alertname="PreceptWebhookBehind"}', value: 1}
          - {labels: '{alertname="PreceptWebhookEventsSetAside"}', value: 1}
