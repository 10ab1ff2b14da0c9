# `make bundle` adds the version, the examples, the Deployment, its permissions, and each CRD's names and versions.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: pedalion
  annotations:
    capabilities: Basic Install
    categories: Security
    description: Runs Kyverno's ClusterPolicy and Policy unchanged.
    operatorframework.io/suggested-namespace: kyverno
    operators.operatorframework.io/internal-objects: '["updaterequests.kyverno.io"]'
spec:
  displayName: Pedalion
  description: |
    Pedalion validates, mutates, generates and cleans up Kubernetes resources and verifies images, by the policies
    that people wrote for Kyverno. It is independent of the Kyverno project, and replaces Kyverno in a cluster.

    Install it in the namespace `kyverno`, which its role bindings name. After removing it, delete the webhook
    configurations labelled `webhook.kyverno.io/managed-by=kyverno`.
  keywords: [policy, admission, kyverno, security]
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: Pedalion
  icon:
  - mediatype: image/svg+xml
    base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHZpZXdCb3g9IjAgMCA2NCA2NCI+PGNpcmNsZSBjeD0iMzIiIGN5PSIzMiIgcj0iMzIiIGZpbGw9IiMxZDRlODkiLz48cGF0aCBkPSJNMjQgMTJoNnYxMGg0YzE0IDAgMTQgMzAgMCAzMEgyNHoiIGZpbGw9IiNmZmYiLz48L3N2Zz4=
  installModes:
  - {type: OwnNamespace, supported: false}
  - {type: SingleNamespace, supported: false}
  - {type: MultiNamespace, supported: false}
  - {type: AllNamespaces, supported: true}
  install:
    strategy: deployment
  customresourcedefinitions:
    owned:
    - kind: ClusterPolicy
      displayName: Cluster policy
      specDescriptors:
      - path: rules
        displayName: Rules
        description: What to validate, mutate, generate or verify.
      - path: background
        displayName: Background scans
        description: Whether existing resources are scanned.
        x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:booleanSwitch"]
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        description: Ready is true once the object is in effect.
        x-descriptors: ["urn:alm:descriptor:io.kubernetes.conditions"]
      - path: compiled
        displayName: Compiled rules
        description: What each rule intercepts and does.
    - kind: Policy
      displayName: Policy
      specDescriptors:
      - path: rules
        displayName: Rules
        description: What to validate, mutate, generate or verify.
      - path: background
        displayName: Background scans
        description: Whether existing resources are scanned.
        x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:booleanSwitch"]
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        description: Ready is true once the object is in effect.
        x-descriptors: ["urn:alm:descriptor:io.kubernetes.conditions"]
      - path: compiled
        displayName: Compiled rules
        description: What each rule intercepts and does.
    - kind: PolicyException
      displayName: Policy exception
      specDescriptors:
      - path: exceptions
        displayName: Rules
        description: The policies and rules that are waived.
    - kind: ClusterCleanupPolicy
      displayName: Cluster cleanup policy
      specDescriptors:
      - path: schedule
        displayName: Schedule
        description: When to delete, as a cron expression.
        x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:text"]
      statusDescriptors:
      - path: lastExecutionTime
        displayName: Last run
        description: When the policy last ran.
    - kind: CleanupPolicy
      displayName: Cleanup policy
      specDescriptors:
      - path: schedule
        displayName: Schedule
        description: When to delete, as a cron expression.
        x-descriptors: ["urn:alm:descriptor:com.tectonic.ui:text"]
      statusDescriptors:
      - path: lastExecutionTime
        displayName: Last run
        description: When the policy last ran.
    - kind: GlobalContextEntry
      displayName: Global context entry
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        description: Ready is true once the object is in effect.
        x-descriptors: ["urn:alm:descriptor:io.kubernetes.conditions"]
    - kind: UpdateRequest
      displayName: Update request
      statusDescriptors:
      - path: state
        displayName: State
        description: How far the work has come.
    - kind: PolicyReport
      displayName: Policy report
    - kind: ClusterPolicyReport
      displayName: Cluster policy report
