# Stands in for your app, and only waits. The three marked lines are all that yours needs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: example-app
  labels:
    sidelight/proxy: sidecar  # 1. Asks for the proxy.
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: example-app
  template:
    metadata:
      labels:
        app.kubernetes.io/name: example-app
    spec:
      terminationGracePeriodSeconds: 60  # 2. The app's time to stop, and then 30 s for the proxy.
      automountServiceAccountToken: false
      containers:
        - name: app
          image: sidelight
          command: [python, -c, "import signal, sys; signal.signal(signal.SIGTERM, lambda *_: sys.exit()); signal.pause()"]
          env:
            - name: OPENAI_BASE_URL
              value: http://127.0.0.1:18080/apps/example-app/v1  # 3. Sends calls through it.
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 500m, memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
