resources:
- ../../../manager
labels:
- pairs:
    app.kubernetes.io/component: admission-controller
  includeSelectors: true
patches:
- target:
    kind: Deployment
  patch: |-
    - {op: replace, path: /metadata/name, value: kyverno-admission-controller}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --roles=admission}
