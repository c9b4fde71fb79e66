# Needs a Secret named byline, and your image's name below. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workers.yaml
  - trainer.yaml
  - services.yaml
  - budget.yaml
images:
  - name: byline
    newName: registry.example/byline
    newTag: "1"
