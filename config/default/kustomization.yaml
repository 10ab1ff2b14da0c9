# One replica with every role, and TLS from cert-manager.
resources:
- ../crd
- ../namespace
- ../rbac
- ../manager
- ../webhook
- ../network-policy
components:
- ../certmanager
