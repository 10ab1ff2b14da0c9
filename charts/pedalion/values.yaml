# The image that `make image` built and you pushed.
image: pedalion
imagePullSecrets: []

# With more than one, the replicas are spread and get a disruption budget.
replicas: 1

# False has the manager issue and renew its own certificate.
certManager: true

# More flags for the manager, such as --default-failure-action=Enforce.
args: []
# More environment variables, volumes and mounts, as in a Pod.
env: []
volumes: []
volumeMounts: []

# The entries of the ConfigMap kyverno. With none there is no ConfigMap, and the defaults apply.
settings: {}

networkPolicies: true

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

nodeSelector: {}
tolerations: []
priorityClassName: ""
