# A Deployment for each role, named as Kyverno's are, so that each can be sized alone.
resources:
- ../../crd
- ../../namespace
- ../../rbac
- ../../webhook
- ../../network-policy
- admission
- background
- reports
- cleanup
components:
- ../../certmanager
patches:
- target:
    kind: Service
    name: kyverno-svc|kyverno-cleanup-controller
  patch: |-
    - {op: add, path: /spec/selector/app.kubernetes.io~1component, value: admission-controller}
