apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: furnish
spec:
  rules:
  - name: owner
    match:
      any:
      - resources:
          kinds: [Namespace]
    generate:
      apiVersion: v1
      kind: ConfigMap
      name: owner
      namespace: "{{ request.object.metadata.name }}"
      data:
        data:
          name: "{{ request.object.metadata.name }}"
  - name: registry
    match:
      any:
      - resources:
          kinds: [Namespace]
    generate:
      apiVersion: v1
      kind: Secret
      name: registry
      namespace: "{{ request.object.metadata.name }}"
      clone: {namespace: default, name: registry}
  - name: enrol
    match:
      any:
      - resources:
          kinds: [Namespace]
    mutate:
      targets:
      - {apiVersion: v1, kind: ConfigMap, namespace: default, name: "tenant*"}
      patchStrategicMerge:
        data:
          newest: "{{ request.object.metadata.name }}"
