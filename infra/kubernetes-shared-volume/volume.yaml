apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: taskherd-data
  labels: { app: taskherd }
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }
