# The same on one NVIDIA GPU. It needs NVIDIA's device plug-in, and an image that was built with CUDA.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
images:
  - {name: clickd, newTag: 0.1.0-cuda}
patches:
  - target: {kind: StatefulSet, name: clickd}
    # With device=cuda it fails rather than fall back to the CPU. The cache sizes itself to the card,
    # as far as the pod's memory limit has room for its index.
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --set=runtime.cache_size=auto}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --set=runtime.device=cuda}
      - {op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1}
      - op: add
        path: /spec/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
