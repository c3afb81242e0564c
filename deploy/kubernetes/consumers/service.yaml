# The pages and the API. Kubernetes turns a Service's name into variables such as NAME_PORT, so the
# names `sidelight` and `sidelight-admin` would clash with settings.
apiVersion: v1
kind: Service
metadata:
  name: sidelight-pages
  labels:
    app.kubernetes.io/name: sidelight
spec:
  selector:
    sidelight/role: consumer
  ports:
    - {name: http, port: 8081, targetPort: sidelight-admin}
