resources:
- services.yaml
labels:
- pairs:
    app.kubernetes.io/instance: pedalion
