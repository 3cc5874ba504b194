# Needs the Secret "taskherd", and KEDA for autoscale.yaml. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, worker.yaml, autoscale.yaml]
images:
  - { name: taskherd, newName: registry.example.com/taskherd, newTag: 0.1.0 }
