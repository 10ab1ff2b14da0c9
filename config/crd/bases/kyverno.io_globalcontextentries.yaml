---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: globalcontextentries.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: GlobalContextEntry
    listKind: GlobalContextEntryList
    plural: globalcontextentries
    shortNames:
    - gctxentry
    singular: globalcontextentry
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .status.lastRefreshTime
      name: LAST REFRESH
      type: date
    name: v2
    schema: &schema
      openAPIV3Schema:
        description: GlobalContextEntry keeps data in memory for policies to read
          through globalReference.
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
            description: Spec says where the data comes from.
            properties:
              apiCall:
                description: APICall keeps the reply to a repeated call.
                properties:
                  data:
                    description: Data are the members of a POST's JSON body.
                    items:
                      description: RequestData is one member of a request's body.
                      properties:
                        key:
                          description: Key is the member's name.
                          type: string
                        value:
                          description: Value is the member's value.
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - key
                      - value
                      type: object
                    type: array
                  method:
                    default: GET
                    description: Method is GET or POST.
                    enum:
                    - GET
                    - POST
                    type: string
                  refreshInterval:
                    default: 10m
                    description: RefreshInterval is the time between calls.
                    format: duration
                    type: string
                  retryLimit:
                    default: 3
                    description: RetryLimit is the number of attempts that each refresh
                      makes.
                    minimum: 1
                    type: integer
                  service:
                    description: Service is called instead of the API server.
                    properties:
                      caBundle:
                        description: CABundle holds the PEM certificates to trust,
                          in place of the system's.
                        type: string
                      headers:
                        description: Headers are sent with the request.
                        items:
                          description: HTTPHeader is one header of a request.
                          properties:
                            key:
                              description: Key is the header's name.
                              type: string
                            value:
                              description: Value is the header's value.
                              type: string
                          required:
                          - key
                          - value
                          type: object
                        type: array
                      url:
                        description: URL is the address to call.
                        type: string
                    required:
                    - url
                    type: object
                  urlPath:
                    description: URLPath is a path on the API server, with an optional
                      query.
                    type: string
                type: object
              kubernetesResource:
                description: KubernetesResource keeps a watched list of objects.
                properties:
                  group:
                    description: Group is the API group, empty for the core group.
                    type: string
                  namespace:
                    description: Namespace limits the list. The default is all namespaces.
                    type: string
                  resource:
                    description: Resource is the plural name, such as deployments.
                    type: string
                  version:
                    description: Version is the API version.
                    type: string
                required:
                - resource
                - version
                type: object
              projections:
                description: Projections are computed whenever the data changes, and
                  read as entry.projection.
                items:
                  description: Projection is a named part of an entry's data.
                  properties:
                    jmesPath:
                      description: JMESPath computes it from the data.
                      type: string
                    name:
                      description: Name is the projection's name.
                      type: string
                  required:
                  - name
                  type: object
                type: array
            type: object
          status:
            description: Status is what the operator last observed.
            properties:
              conditions:
                description: Conditions describe the entry's state.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              lastRefreshTime:
                description: LastRefreshTime is when the call last succeeded.
                format: date-time
                type: string
              ready:
                description: Ready is never written.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .status.lastRefreshTime
      name: LAST REFRESH
      type: date
    name: v2alpha1
    schema: *schema
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .status.lastRefreshTime
      name: LAST REFRESH
      type: date
    name: v2beta1
    schema: *schema
    served: true
    storage: true
    subresources:
      status: {}
