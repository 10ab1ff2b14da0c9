resources:
- ingress.yaml
labels:
- pairs:
    app.kubernetes.io/instance: pedalion
