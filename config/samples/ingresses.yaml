# Keeps every Ingress in memory, for rules that would otherwise list them on each request.
apiVersion: kyverno.io/v2
kind: GlobalContextEntry
metadata:
  name: ingresses
spec:
  kubernetesResource:
    group: networking.k8s.io
    version: v1
    resource: ingresses
