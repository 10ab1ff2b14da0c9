# A rule that names no failure action denies.
resources:
- ../../default
patches:
- target:
    kind: Deployment
  patch: |-
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --default-failure-action=Enforce
