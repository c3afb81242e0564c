apiVersion: 1
datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 15s
      exemplarTraceIdDestinations:
        - name: trace_id
          datasourceUid: jaeger
        # As your browser reaches Sidelight's pages. Grafana reads `$$` here as `$`.
        - name: call_id
          url: http://localhost:8081/calls/$${__value.raw}
          urlDisplayLabel: Open the call
  - name: Jaeger
    uid: jaeger
    type: jaeger
    access: proxy
    url: http://jaeger:16686
