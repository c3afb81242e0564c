# Adds the proxy to each Deployment with the label `sidelight/proxy: sidecar`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - path: proxy.yaml
    target:
      kind: Deployment
      labelSelector: sidelight/proxy=sidecar
