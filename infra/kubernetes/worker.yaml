apiVersion: apps/v1
kind: Deployment
metadata:
  name: taskherd-worker
  labels: { app: taskherd }
spec:
  selector:
    matchLabels: { app: taskherd, role: worker }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: taskherd, role: worker }
    spec:
      # Longer than TASKHERD_GRACE_SECONDS, in which running tools can end.
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      # A Service named taskherd would set TASKHERD_PORT and its like.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: taskherd
          args: [worker]
          envFrom:
            - secretRef: { name: taskherd }
          env:
            - { name: TASKHERD_WORKER_PORT, value: "7374" }
            - { name: TASKHERD_CONCURRENCY, value: "100" }
            - { name: TASKHERD_GRACE_SECONDS, value: "75" }
            # A worker has no use for it.
            - { name: TASKHERD_ADMIN_KEY, value: "" }
          ports:
            - { name: http, containerPort: 7374 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 3
          # It touches no database, so an outage restarts nothing.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 500m, memory: 384Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - { name: data, emptyDir: {} }
