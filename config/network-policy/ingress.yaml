# Egress stays open: only you know which registries and services your policies call.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pedalion-webhook
  namespace: kyverno
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: pedalion
  policyTypes: [Ingress]
  # No selector can name the API server. Narrow this with an ipBlock where you know its addresses.
  ingress:
  - ports:
    - port: 9443
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pedalion-metrics
  namespace: kyverno
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: pedalion
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels:
          metrics: enabled
    ports:
    - port: 8000
