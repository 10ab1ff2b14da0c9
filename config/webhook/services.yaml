# The manager writes its webhook configurations itself, from the policies. They name the first two Services.
apiVersion: v1
kind: Service
metadata:
  name: kyverno-svc
  namespace: kyverno
spec:
  selector:
    app.kubernetes.io/name: kyverno
    app.kubernetes.io/instance: pedalion
  ports:
  - name: https
    port: 443
    targetPort: https
---
apiVersion: v1
kind: Service
metadata:
  name: kyverno-cleanup-controller
  namespace: kyverno
spec:
  selector:
    app.kubernetes.io/name: kyverno
    app.kubernetes.io/instance: pedalion
  ports:
  - name: https
    port: 443
    targetPort: https
---
apiVersion: v1
kind: Service
metadata:
  name: kyverno-svc-metrics
  namespace: kyverno
  labels:
    app.kubernetes.io/name: kyverno
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: kyverno
    app.kubernetes.io/instance: pedalion
  ports:
  - name: metrics-port
    port: 8000
    targetPort: metrics
