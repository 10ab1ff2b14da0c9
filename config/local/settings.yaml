# The manager's defaults, written out so that there is something to patch.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kyverno
  namespace: kyverno
data:
  defaultRegistry: docker.io
  enableDefaultRegistryMutation: "true"
  excludeGroups: system:nodes
  generateSuccessEvents: "false"
  resourceFilters: >-
    [*/*,kyverno,*] [*/*,kube-system,*] [*/*,kube-public,*] [*/*,kube-node-lease,*]
    [Event,*,*] [Node,*,*] [Node/?*,*,*] [APIService,*,*] [APIService/?*,*,*]
    [TokenReview,*,*] [SubjectAccessReview,*,*] [SelfSubjectAccessReview,*,*]
    [Binding,*,*] [Pod/binding,*,*] [ReplicaSet,*,*] [ReplicaSet/?*,*,*]
    [EphemeralReport,*,*] [ClusterEphemeralReport,*,*]
  updateRequestThreshold: "1000"
  webhookAnnotations: '{"admissions.enforcer/disabled": "true"}'
  webhooks: >-
    {"namespaceSelector": {"matchExpressions": [
    {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]},
    {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kyverno"]}]}}
