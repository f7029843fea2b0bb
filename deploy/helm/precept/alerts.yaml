# Prometheus rules for the replicas of the job "precept". docs/operators/deploying.md says what to do about each.
groups:
  - name: precept
    rules:
      - alert: PreceptDown
        expr: absent(up{job="precept"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica answers, so no guarded action runs."}
      - alert: PreceptReplicaDown
        expr: up{job="precept"} == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "A replica does not answer."}
      - alert: PreceptHalted
        expr: precept_halted == 1
        labels: {severity: critical}
        annotations: {summary: "The store has lost entries or has a newer format. Read the replica's log before you restart it."}
      - alert: PreceptCommitsFailing
        expr: rate(precept_commit_failures_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "The store does not take commits."}
      - alert: PreceptCommitsSlow
        expr: histogram_quantile(0.99, rate(precept_commit_sync_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One commit in a hundred takes over 250 ms."}
      - alert: PreceptCallsFailing
        expr: >-
          sum without (method, code) (rate(precept_call_duration_seconds_count{code=~"INTERNAL|UNAVAILABLE"}[5m]))
          / sum without (method, code) (rate(precept_call_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over 1% of the calls fail."}
      - alert: PreceptSheddingCalls
        expr: rate(precept_calls_shed_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Calls are refused under overload."}
      - alert: PreceptBackupBehind
        expr: precept_backup_lag_seconds > 10
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The running copy is over 10 s behind the log."}
      - alert: PreceptBackupConflict
        expr: precept_backup_conflicts_total > 0
        labels: {severity: critical}
        annotations: {summary: "The running copy has other entries than the store."}
      - alert: PreceptSourceFailing
        expr: rate(precept_source_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A live source fails, so the decisions that need it give no ALLOW."}
      - alert: PreceptWebhookBehind
        expr: max without (instance, pod) (precept_webhook_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A webhook's or a Slack channel's events have waited for over 5 minutes."}
      - alert: PreceptWebhookEventsSetAside
        expr: max without (instance, pod) (precept_webhook_set_aside_events) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "A webhook's receiver keeps refusing some events."}
