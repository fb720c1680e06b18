# A second guard beside the tokens. It admits pods of this namespace with the label clickd-client=true,
# and for HTTP the namespace "monitoring". It acts only where the cluster's network enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: clickd
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: clickd}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {clickd-client: "true"}
      ports: [{port: grpc}, {port: http}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: http}]
