apiVersion: apps/v1
kind: Deployment
metadata:
  name: sidelight-consumer
  labels:
    app.kubernetes.io/name: sidelight
spec:
  # More replicas than TOPIC_PARTITIONS, 12, would stand idle.
  replicas: 2
  selector:
    matchLabels:
      sidelight/role: consumer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sidelight
        sidelight/role: consumer
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # Otherwise a Service named `sidelight` would set SIDELIGHT_PORT to its own address.
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              sidelight/role: consumer
      containers:
        - name: consumer
          image: sidelight
          args: [consume]
          envFrom:
            - configMapRef: {name: sidelight}
            - secretRef: {name: sidelight-kafka, optional: true}
          env:
            - name: SIDELIGHT_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: sidelight, key: database-url}
            - name: SIDELIGHT_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: sidelight, key: admin-token}
            - name: SIDELIGHT_JUDGE_KEY
              valueFrom:
                secretKeyRef: {name: sidelight, key: judge-key, optional: true}
            - name: SIDELIGHT_REPLAY_KEY
              valueFrom:
                secretKeyRef: {name: sidelight, key: replay-key, optional: true}
            - {name: OTEL_SERVICE_NAME, value: sidelight-consumer}
          ports:
            - {name: sidelight-admin, containerPort: 8081}
          startupProbe:
            httpGet: {path: /readyz, port: sidelight-admin}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: sidelight-admin}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: sidelight-admin}
            timeoutSeconds: 5
            failureThreshold: 6
          # For one audit worker and no CHECKER_MODEL.
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 2Gi}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
