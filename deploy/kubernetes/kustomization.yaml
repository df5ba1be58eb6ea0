# Needs the secret `steadygate` and an image of your own: see docs/fleet.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

labels:
  - pairs: {app.kubernetes.io/name: steadygate}
    includeSelectors: true

images:
  - name: steadygate
    newName: registry.example.com/steadygate
    newTag: 0.1.0

# Its name follows its content, so a change restarts the nodes one by one.
configMapGenerator:
  - name: steadygate
    files: [steadygate.toml]

resources: [nodes.yaml, services.yaml]
