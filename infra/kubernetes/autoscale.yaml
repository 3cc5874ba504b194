apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: taskherd-worker
  labels: { app: taskherd }
spec:
  scaleTargetRef: { name: taskherd-worker }
  # Workers also fire cronjobs and send deliveries, so never none. With two, one can take over at once.
  minReplicaCount: 2
  maxReplicaCount: 10
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Paused and waiting tasks hold no slot, so they do not count.
        query: sum(max by (status) (taskherd_tasks{queue="default",status=~"queued|running"}))
        # Per worker: most of its TASKHERD_CONCURRENCY.
        threshold: "80"
