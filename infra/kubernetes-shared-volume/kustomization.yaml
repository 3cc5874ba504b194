# The same, with one data folder for all pods. File tools, the shell, skills and chat files need it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../kubernetes, volume.yaml]
patches:
  - target: { kind: Deployment }
    patch: |
      - op: replace
        path: /spec/template/spec/volumes/0
        value: { name: data, persistentVolumeClaim: { claimName: taskherd-data } }
