# Seventeen policies in the manner of the Pod Security Standards.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-privileged
spec:
  rules:
  - name: no-privileged
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: A container must not be privileged.
      pattern:
        spec:
          =(ephemeralContainers):
          - =(securityContext): {=(privileged): false}
          =(initContainers):
          - =(securityContext): {=(privileged): false}
          containers:
          - =(securityContext): {=(privileged): false}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-escalation
spec:
  rules:
  - name: no-escalation
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Set allowPrivilegeEscalation to false in each container.
      pattern:
        spec:
          =(ephemeralContainers):
          - securityContext: {allowPrivilegeEscalation: false}
          =(initContainers):
          - securityContext: {allowPrivilegeEscalation: false}
          containers:
          - securityContext: {allowPrivilegeEscalation: false}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-namespaces
spec:
  rules:
  - name: no-host-namespaces
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: A Pod must not share the node's namespaces.
      pattern:
        spec:
          =(hostIPC): false
          =(hostNetwork): false
          =(hostPID): false
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-paths
spec:
  rules:
  - name: no-host-paths
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: A Pod must not mount the node's files.
      pattern:
        spec:
          =(volumes):
          - X(hostPath): "null"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-ports
spec:
  rules:
  - name: no-host-ports
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Use a Service in place of a hostPort.
      pattern:
        spec:
          =(ephemeralContainers):
          - =(ports): [{=(hostPort): 0}]
          =(initContainers):
          - =(ports): [{=(hostPort): 0}]
          containers:
          - =(ports): [{=(hostPort): 0}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-process
spec:
  rules:
  - name: no-host-process
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: A container must not be a Windows host process.
      pattern:
        spec:
          =(ephemeralContainers):
          - =(securityContext): {=(windowsOptions): {=(hostProcess): false}}
          =(initContainers):
          - =(securityContext): {=(windowsOptions): {=(hostProcess): false}}
          containers:
          - =(securityContext): {=(windowsOptions): {=(hostProcess): false}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-proc-mount
spec:
  rules:
  - name: default-proc-mount
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Leave procMount at Default.
      pattern:
        spec:
          =(ephemeralContainers):
          - =(securityContext): {=(procMount): Default}
          =(initContainers):
          - =(securityContext): {=(procMount): Default}
          containers:
          - =(securityContext): {=(procMount): Default}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: known-selinux-type
spec:
  rules:
  - name: known-selinux-type
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Use a container SELinux type.
      pattern:
        spec:
          =(securityContext): {=(seLinuxOptions): {=(type): container_*}}
          =(ephemeralContainers):
          - =(securityContext): {=(seLinuxOptions): {=(type): container_*}}
          =(initContainers):
          - =(securityContext): {=(seLinuxOptions): {=(type): container_*}}
          containers:
          - =(securityContext): {=(seLinuxOptions): {=(type): container_*}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-selinux-identity
spec:
  rules:
  - name: no-selinux-identity
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Leave the SELinux user and role unset.
      pattern:
        spec:
          =(ephemeralContainers):
          - =(securityContext): {=(seLinuxOptions): {X(user): "null", X(role): "null"}}
          =(initContainers):
          - =(securityContext): {=(seLinuxOptions): {X(user): "null", X(role): "null"}}
          containers:
          - =(securityContext): {=(seLinuxOptions): {X(user): "null", X(role): "null"}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: confined-apparmor
spec:
  rules:
  - name: confined-apparmor
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: AppArmor must stay on.
      pattern:
        =(metadata):
          =(annotations):
            =(container.apparmor.security.beta.kubernetes.io/*): "!unconfined"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: safe-sysctls
spec:
  rules:
  - name: safe-sysctls
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Only namespaced sysctls may be set.
      pattern:
        spec:
          =(securityContext): {=(sysctls): [{name: kernel.shm_rmid_forced | net.ipv4.*}]}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-root-uid
spec:
  rules:
  - name: no-root-uid
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: runAsUser must not be 0.
      pattern:
        spec:
          =(securityContext): {=(runAsUser): ">0"}
          =(ephemeralContainers):
          - =(securityContext): {=(runAsUser): ">0"}
          =(initContainers):
          - =(securityContext): {=(runAsUser): ">0"}
          containers:
          - =(securityContext): {=(runAsUser): ">0"}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: non-root
spec:
  rules:
  - name: non-root
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Set runAsNonRoot for the Pod or for each container.
      anyPattern:
      - spec:
          securityContext: {runAsNonRoot: true}
          =(initContainers):
          - =(securityContext): {=(runAsNonRoot): true}
          containers:
          - =(securityContext): {=(runAsNonRoot): true}
      - spec:
          =(initContainers):
          - securityContext: {runAsNonRoot: true}
          containers:
          - securityContext: {runAsNonRoot: true}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: seccomp
spec:
  rules:
  - name: seccomp
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Set a seccomp profile for the Pod or for each container.
      anyPattern:
      - spec:
          securityContext: {seccompProfile: {type: RuntimeDefault | Localhost}}
          =(initContainers):
          - =(securityContext): {=(seccompProfile): {type: RuntimeDefault | Localhost}}
          containers:
          - =(securityContext): {=(seccompProfile): {type: RuntimeDefault | Localhost}}
      - spec:
          =(initContainers):
          - securityContext: {seccompProfile: {type: RuntimeDefault | Localhost}}
          containers:
          - securityContext: {seccompProfile: {type: RuntimeDefault | Localhost}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: drop-capabilities
spec:
  rules:
  - name: drop-capabilities
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Each container must drop ALL capabilities.
      foreach:
      - list: request.object.spec.[initContainers, containers, ephemeralContainers][]
        deny:
          conditions:
            all:
            - key: "ALL"
              operator: AnyNotIn
              value: "{{ element.securityContext.capabilities.drop || `[]` }}"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: few-capabilities
spec:
  rules:
  - name: few-capabilities
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Only NET_BIND_SERVICE may be added.
      foreach:
      - list: request.object.spec.[initContainers, containers, ephemeralContainers][]
        deny:
          conditions:
            all:
            - key: "{{ element.securityContext.capabilities.add || `[]` }}"
              operator: AnyNotIn
              value: [NET_BIND_SERVICE]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: plain-volumes
spec:
  rules:
  - name: plain-volumes
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: Use only volume types that need no rights on the node.
      deny:
        conditions:
          all:
          - key: "{{ request.object.spec.volumes[].keys(@)[] || `[]` }}"
            operator: AnyNotIn
            value: [name, configMap, secret, emptyDir, projected, downwardAPI, persistentVolumeClaim, ephemeral, csi]
