# Takes effect where the manager's --exception-namespace is kyverno or *.
apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  name: allow-node-agent
  namespace: kyverno
spec:
  exceptions:
  - policyName: disallow-privileged
    ruleNames: [no-privileged-containers, autogen-no-privileged-containers]
  match:
    any:
    - resources:
        kinds: [Pod, DaemonSet]
        namespaces: [monitoring]
        names: [node-agent*]
