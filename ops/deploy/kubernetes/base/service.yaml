# Keep it inside the cluster. Both ports ask for tokens, but neither has TLS.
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
