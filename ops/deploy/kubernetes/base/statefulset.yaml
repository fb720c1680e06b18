apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: clickd
spec:
  # A second pod would be a second model, which learns only the feedback that happens to reach it.
  replicas: 1
  serviceName: clickd
  selector:
    matchLabels: {app.kubernetes.io/name: clickd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: clickd}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Stopping ends with a commit.
      terminationGracePeriodSeconds: 300
      securityContext:
        runAsNonRoot: true
        runAsUser: 7070
        runAsGroup: 7070
        fsGroup: 7070
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: clickd
          image: clickd:0.1.0
          args:
            - serve
            - --state=/var/lib/clickd/state
            - --from=/models/first
            - --listen=0.0.0.0:7070
            - --http=0.0.0.0:7071
            - --set=runtime.cache_size=1GiB
          env:
            - {name: CLICKD_LOG_FORMAT, value: json}
          # Yours to provide: CLICKD_PREDICT_TOKEN, CLICKD_FEEDBACK_TOKEN and CLICKD_MONITOR_TOKEN,
          # without which the daemon does not start, and perhaps CLICKD_REDIS_URL.
          envFrom:
            - secretRef: {name: clickd}
          ports:
            - {name: grpc, containerPort: 7070}
            - {name: http, containerPort: 7071}
          # /healthz answers while a model loads, however long that takes, so there is no startup probe.
          # Probes need no token.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          # The CPU limit sets the number of threads. A load needs the cache and its buffers twice.
          resources:
            requests: {cpu: "4", memory: 6Gi}
            limits: {cpu: "4", memory: 6Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/clickd}
            - {name: models, mountPath: /models}
      volumes:
        # Yours to provide: the checkpoints to load, and room for those that are saved.
        - name: models
          persistentVolumeClaim: {claimName: clickd-models}
  volumeClaimTemplates:
    # LMDB needs a local or block volume, never NFS.
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
