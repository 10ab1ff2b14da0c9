resources:
- namespace.yaml
