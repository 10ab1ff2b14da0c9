resources:
- manager.yaml
- admission.yaml
- background.yaml
- reports.yaml
- cleanup.yaml
- users.yaml
labels:
- pairs:
    app.kubernetes.io/instance: pedalion
