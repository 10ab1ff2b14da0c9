apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  # OLM runs the catalog under a ServiceAccount of this name, which must not be the manager's.
  name: pedalion-catalog
  namespace: kyverno
  labels:
    app.kubernetes.io/instance: pedalion
spec:
  displayName: Pedalion
  sourceType: grpc
  image: pedalion-catalog
  grpcPodConfig:
    securityContextConfig: restricted
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: pedalion
  namespace: kyverno
  labels:
    app.kubernetes.io/instance: pedalion
spec: {}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: pedalion
  namespace: kyverno
  labels:
    app.kubernetes.io/instance: pedalion
spec:
  name: pedalion
  channel: stable
  source: pedalion-catalog
  sourceNamespace: kyverno
