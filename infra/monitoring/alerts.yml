groups:
  - name: taskherd
    rules:
      - alert: TaskherdUnreachable
        expr: absent(taskherd_workers)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "No API gives metrics. It is down, or cannot reach Postgres." }
      - alert: TaskherdNoWorkers
        expr: max(taskherd_workers{status="live"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "No worker is live, so no task, cronjob or delivery runs." }
      - alert: TaskherdQueueStalled
        expr: max by (queue) (taskherd_oldest_queued_seconds) > 600
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A task has been ready in {{ $labels.queue }} for over ten minutes." }
      - alert: TaskherdTasksFailing
        expr: |
          sum(rate(taskherd_task_outcomes_total{outcome="failed"}[15m]))
            / sum(rate(taskherd_task_outcomes_total{outcome=~"completed|failed"}[15m])) > 0.2
        for: 15m
        labels: { severity: warning }
        annotations: { summary: Over a fifth of the tasks that end are failing. }
      - alert: TaskherdModelFailing
        expr: |
          sum by (model) (rate(taskherd_model_call_seconds_count{outcome!="ok"}[10m]))
            / sum by (model) (rate(taskherd_model_call_seconds_count[10m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Most calls to {{ $labels.model }} fail." }
      - alert: TaskherdOutcomeUnknown
        # The second part catches a tool's first one, which has no earlier sample to rise from.
        expr: |
          increase(taskherd_tool_call_seconds_count{outcome="unknown"}[15m]) > 0
            or (taskherd_tool_call_seconds_count{outcome="unknown"}
              unless taskherd_tool_call_seconds_count{outcome="unknown"} offset 15m)
        labels: { severity: warning }
        annotations: { summary: "A call to {{ $labels.tool }} was cut off, and may have taken effect." }
      - alert: TaskherdDeliveriesGivenUp
        expr: max by (channel) (taskherd_deliveries{status="failed"}) > 0
        labels: { severity: warning }
        annotations: { summary: "A {{ $labels.channel }} delivery has failed for good. See /v1/deliveries." }
      - alert: TaskherdRedisDown
        expr: min(taskherd_redis_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Redis is unreachable. Nothing is lost, but tasks start up to a second late." }
