apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pod-rules
  annotations:
    policies.kyverno.io/title: Pod rules
    policies.kyverno.io/severity: high
spec:
  rules:
  - name: team
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: The label team is required.
      pattern:
        metadata:
          labels:
            team: "?*"
  - name: pinned
    match:
      any:
      - resources:
          kinds: [Pod]
    context:
    - name: banned
      variable:
        value: [latest, edge]
    validate:
      failureAction: Audit
      message: Images must use a fixed tag.
      foreach:
      - list: request.object.spec.containers
        deny:
          conditions:
            any:
            - key: "{{ split(element.image, ':')[-1] }}"
              operator: AnyIn
              value: "{{ banned }}"
