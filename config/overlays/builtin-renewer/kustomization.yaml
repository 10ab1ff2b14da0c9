# For clusters without cert-manager: the manager issues and renews its own certificate.
resources:
- ../../crd
- ../../namespace
- ../../rbac
- ../../manager
- ../../webhook
- ../../network-policy
