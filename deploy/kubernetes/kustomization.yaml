# Needs a Secret named byline, and an image that holds a model. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workers.yaml
  - services.yaml
  - budget.yaml
images:
  - name: byline-with-model
    newName: registry.example/byline-with-model
    newTag: "1"
