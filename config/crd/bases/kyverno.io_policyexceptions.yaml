---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: policyexceptions.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: PolicyException
    listKind: PolicyExceptionList
    plural: policyexceptions
    shortNames:
    - polex
    singular: policyexception
  scope: Namespaced
  versions:
  - name: v2
    schema: &schema
      openAPIV3Schema:
        description: PolicyException excuses some resources from some rules.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec names the rules and the resources.
            properties:
              background:
                description: Background must be false for match to name requesters.
                  The default is true.
                type: boolean
              conditions:
                description: Conditions must hold too. They see the rule's variables.
                properties:
                  all:
                    description: All needs every condition to hold.
                    items:
                      description: Condition compares two values.
                      properties:
                        key:
                          description: Key is the left side.
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Message joins the rule's message when this
                            condition decides.
                          type: string
                        operator:
                          description: Operator is the comparison.
                          enum:
                          - Equals
                          - NotEquals
                          - In
                          - AnyIn
                          - AllIn
                          - NotIn
                          - AnyNotIn
                          - AllNotIn
                          - GreaterThanOrEquals
                          - GreaterThan
                          - LessThanOrEquals
                          - LessThan
                          - DurationGreaterThanOrEquals
                          - DurationGreaterThan
                          - DurationLessThanOrEquals
                          - DurationLessThan
                          type: string
                        value:
                          description: Value is the right side.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    type: array
                  any:
                    description: Any needs one condition to hold.
                    items:
                      description: Condition compares two values.
                      properties:
                        key:
                          description: Key is the left side.
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Message joins the rule's message when this
                            condition decides.
                          type: string
                        operator:
                          description: Operator is the comparison.
                          enum:
                          - Equals
                          - NotEquals
                          - In
                          - AnyIn
                          - AllIn
                          - NotIn
                          - AnyNotIn
                          - AllNotIn
                          - GreaterThanOrEquals
                          - GreaterThan
                          - LessThanOrEquals
                          - LessThan
                          - DurationGreaterThanOrEquals
                          - DurationGreaterThan
                          - DurationLessThanOrEquals
                          - DurationLessThan
                          type: string
                        value:
                          description: Value is the right side.
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                    type: array
                type: object
              exceptions:
                description: Exceptions name the rules.
                items:
                  description: ExceptedRules names rules of one policy.
                  properties:
                    policyName:
                      description: PolicyName is a ClusterPolicy's name, or a Policy's
                        namespace/name.
                      type: string
                    ruleNames:
                      description: RuleNames are wildcards for the rules as run, so
                        autogen rules must be named too.
                      items:
                        type: string
                      type: array
                  required:
                  - policyName
                  - ruleNames
                  type: object
                type: array
              match:
                description: 'Match selects the resources: {any: [filters]}, {all:
                  [filters]} or a plain list, as in a policy''s rule.'
                x-kubernetes-preserve-unknown-fields: true
              podSecurity:
                description: PodSecurity excuses only these controls of a podSecurity
                  rule.
                items:
                  description: PodSecurityExclusion excuses violations of one control.
                  properties:
                    controlName:
                      description: ControlName names the control.
                      enum:
                      - HostProcess
                      - Host Namespaces
                      - Privileged Containers
                      - Capabilities
                      - HostPath Volumes
                      - Host Ports
                      - AppArmor
                      - SELinux
                      - /proc Mount Type
                      - Seccomp
                      - Sysctls
                      - Volume Types
                      - Privilege Escalation
                      - Running as Non-root
                      - Running as Non-root user
                      type: string
                    images:
                      description: Images are wildcards for the containers to excuse.
                        Without them, the Pod's own fields are excused.
                      items:
                        type: string
                      type: array
                    restrictedField:
                      description: RestrictedField limits the exclusion to one field.
                      type: string
                    values:
                      description: Values are wildcards for what restrictedField may
                        hold.
                      items:
                        type: string
                      type: array
                  required:
                  - controlName
                  type: object
                type: array
            required:
            - exceptions
            - match
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
  - name: v2beta1
    schema: *schema
    served: true
    storage: false
