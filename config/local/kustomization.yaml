# Everything that a manager running outside the cluster needs.
resources:
- ../crd
- ../namespace
- ../rbac
- settings.yaml
