apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: pedalion-self-signed
  namespace: kyverno
  labels:
    app.kubernetes.io/instance: pedalion
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: pedalion-ca
  namespace: kyverno
  labels:
    app.kubernetes.io/instance: pedalion
spec:
  isCA: true
  commonName: Pedalion webhook CA
  secretName: pedalion-ca
  # The CA is renewed a year early, so it outlives every certificate that it signs.
  duration: 26280h
  renewBefore: 8760h
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: pedalion-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: pedalion-ca
  namespace: kyverno
  labels:
    app.kubernetes.io/instance: pedalion
spec:
  ca:
    secretName: pedalion-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: pedalion-tls
  namespace: kyverno
  labels:
    app.kubernetes.io/instance: pedalion
spec:
  dnsNames:
  - kyverno-svc.kyverno.svc
  - kyverno-cleanup-controller.kyverno.svc
  secretName: pedalion-tls
  duration: 2160h
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: pedalion-ca
