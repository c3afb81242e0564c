apiVersion: 1
providers:
  - name: Sidelight
    folder: Sidelight
    type: file
    options:
      # Mount deploy/grafana/dashboards here.
      path: /var/lib/grafana/dashboards
