# Has cert-manager issue the webhook's certificate. The manager reads the mounted Secret, and copies its CA into the
# webhook configurations before it serves the certificate.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- certificates.yaml
patches:
- target:
    kind: Deployment
  patch: |-
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --webhook-cert-dir=/etc/pedalion/tls
    - op: add
      path: /spec/template/spec/containers/0/volumeMounts/-
      value: {name: tls, mountPath: /etc/pedalion/tls, readOnly: true}
    - op: add
      path: /spec/template/spec/volumes/-
      value: {name: tls, secret: {secretName: pedalion-tls}}
