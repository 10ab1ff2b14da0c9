apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: pedalion
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: kyverno
      app.kubernetes.io/component: metrics
  endpoints:
  - port: metrics-port
    interval: 30s
