# Labels, a default, a registry rewrite in a foreach, and a sidecar.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: add-labels
spec:
  rules:
  - name: add-labels
    match:
      any:
      - resources:
          kinds: [Pod]
    mutate:
      patchStrategicMerge:
        metadata:
          labels:
            +(cost-centre): shared
            home: "{{ request.namespace }}"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-security-context
spec:
  rules:
  - name: default-security-context
    match:
      any:
      - resources:
          kinds: [Pod]
    mutate:
      patchStrategicMerge:
        spec:
          securityContext:
            +(fsGroupChangePolicy): OnRootMismatch
            +(runAsNonRoot): true
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: use-mirror
spec:
  rules:
  - name: use-mirror
    match:
      any:
      - resources:
          kinds: [Pod]
    mutate:
      foreach:
      - list: request.object.spec.containers
        patchStrategicMerge:
          spec:
            containers:
            - name: "{{ element.name }}"
              image: "{{ regex_replace_all_literal('^[^/]+', element.image, 'mirror.example.com') }}"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: with-sidecar
spec:
  rules:
  - name: with-sidecar
    match:
      any:
      - resources:
          kinds: [Pod]
    mutate:
      patchStrategicMerge:
        spec:
          containers:
          - name: log-shipper
            image: mirror.example.com/tools/log-shipper:3.1
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
