# For a Prometheus that you configure yourself: each proxy and each consumer is one target.
# It goes by the port's name, which leaves the pod's `prometheus.io` annotations to the app.
scrape_configs:
  - job_name: sidelight
    scrape_interval: 15s
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: sidelight-admin;Running
      # A new pod may get an old one's address.
      - source_labels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_name]
        separator: /
        target_label: instance
