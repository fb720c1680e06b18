# kubectl apply -k of this folder, or of an overlay that names your image. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, service.yaml, network-policy.yaml]
