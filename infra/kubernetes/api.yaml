apiVersion: apps/v1
kind: Deployment
metadata:
  name: taskherd-api
  labels: { app: taskherd }
spec:
  replicas: 2
  selector:
    matchLabels: { app: taskherd, role: api }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: taskherd, role: api }
    spec:
      # Requests in flight need far less.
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
        - name: api
          image: taskherd
          args: [api]
          envFrom:
            - secretRef: { name: taskherd }
          # Serves on until the Service has stopped sending requests here.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          ports:
            - { name: http, containerPort: 7373 }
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
---
apiVersion: v1
kind: Service
metadata:
  name: taskherd
  labels: { app: taskherd }
spec:
  selector: { app: taskherd, role: api }
  ports:
    - { name: http, port: 7373, targetPort: http }
