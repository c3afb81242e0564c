apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sidelight-consumer
  labels:
    app.kubernetes.io/name: sidelight
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      sidelight/role: consumer
