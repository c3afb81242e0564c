# For the Prometheus Operator: each proxy and each consumer is one target.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sidelight
  labels:
    app.kubernetes.io/name: sidelight
spec:
  namespaceSelector:
    any: true
  selector:
    matchExpressions:
      - {key: sidelight/role, operator: Exists}
  podMetricsEndpoints:
    - port: sidelight-admin
      interval: 15s
      relabelings:
        - {targetLabel: job, replacement: sidelight}
        # A new pod may get an old one's address.
        - {sourceLabels: [namespace, pod], separator: /, targetLabel: instance}
