resources:
- ../../../manager
labels:
- pairs:
    app.kubernetes.io/component: background-controller
  includeSelectors: true
patches:
- target:
    kind: Deployment
  patch: |-
    - {op: replace, path: /metadata/name, value: kyverno-background-controller}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --roles=background}
