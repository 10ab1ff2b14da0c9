apiVersion: v1
kind: Secret
metadata:
  name: registry
  resourceVersion: "7"
stringData:
  host: example.com
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tenants
  labels:
    role: directory
data:
  newest: none
