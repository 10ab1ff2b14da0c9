resources:
- ../../../manager
labels:
- pairs:
    app.kubernetes.io/component: reports-controller
  includeSelectors: true
patches:
- target:
    kind: Deployment
  patch: |-
    - {op: replace, path: /metadata/name, value: kyverno-reports-controller}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --roles=reports}
