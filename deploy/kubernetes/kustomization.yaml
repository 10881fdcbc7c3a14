# A base for `tenstile serve` on Tenstorrent boxes. docs/scaling.md says what the cluster needs, and what to patch.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: { app.kubernetes.io/name: tenstile }
    includeSelectors: true
resources:
  - autoscaler.yaml
  - cards.yaml
  - deployment.yaml
  - model-cache.yaml
  - service.yaml
