resources:
- bases/kyverno.io_cleanuppolicies.yaml
- bases/kyverno.io_clustercleanuppolicies.yaml
- bases/kyverno.io_clusterpolicies.yaml
- bases/kyverno.io_globalcontextentries.yaml
- bases/kyverno.io_policies.yaml
- bases/kyverno.io_policyexceptions.yaml
- bases/kyverno.io_updaterequests.yaml
- bases/wgpolicyk8s.io_clusterpolicyreports.yaml
- bases/wgpolicyk8s.io_policyreports.yaml
