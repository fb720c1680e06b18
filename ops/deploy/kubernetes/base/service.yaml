# Keep it inside the cluster. Neither port has TLS or asks who is calling: both score and take feedback
# that the model learns, and http also serves the status page, /metrics, /v1 and /v2.
apiVersion: v1
kind: Service
metadata:
  name: clickd
  labels: {app.kubernetes.io/name: clickd}
spec:
  selector: {app.kubernetes.io/name: clickd}
  ports:
    - {name: grpc, port: 7070, targetPort: grpc, appProtocol: grpc}
    - {name: http, port: 7071, targetPort: http, appProtocol: http}
