# A Pod as the API server sends it, with its defaults. @N@ is a counter.
apiVersion: v1
kind: Pod
metadata:
  name: billing-@N@
  namespace: default
  labels: {app: billing, shard: s@N@, tier: backend}
  annotations: {example.com/owner: accounts}
spec:
  initContainers:
  - name: prepare
    image: images.example.com/billing/prepare:5.2.0
    imagePullPolicy: IfNotPresent
    args: ["--shard=@N@", --listen=:8080]
    env:
    - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
    - {name: QUEUE, value: invoices}
    - {name: WORKERS, value: "8"}
    resources: {limits: {memory: 512Mi}, requests: {cpu: 250m, memory: 256Mi}}
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts: [{name: settings, mountPath: /settings, readOnly: true}, {name: work, mountPath: /work}]
  containers:
  - name: api
    image: images.example.com/billing/api:5.2.0
    imagePullPolicy: IfNotPresent
    args: ["--shard=@N@", --listen=:8080]
    env:
    - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
    - {name: QUEUE, value: invoices}
    - {name: WORKERS, value: "8"}
    resources: {limits: {memory: 512Mi}, requests: {cpu: 250m, memory: 256Mi}}
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts: [{name: settings, mountPath: /settings, readOnly: true}, {name: work, mountPath: /work}]
    ports: [{name: http, containerPort: 8080, protocol: TCP}]
    readinessProbe: {httpGet: {path: /ready, port: http, scheme: HTTP}, periodSeconds: 10, timeoutSeconds: 1}
  - name: worker
    image: images.example.com/billing/worker:5.2.0
    imagePullPolicy: IfNotPresent
    args: ["--shard=@N@", --listen=:8080]
    env:
    - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
    - {name: QUEUE, value: invoices}
    - {name: WORKERS, value: "8"}
    resources: {limits: {memory: 512Mi}, requests: {cpu: 250m, memory: 256Mi}}
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
    volumeMounts: [{name: settings, mountPath: /settings, readOnly: true}, {name: work, mountPath: /work}]
  dnsPolicy: ClusterFirst
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
  serviceAccountName: billing
  terminationGracePeriodSeconds: 30
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  volumes:
  - {name: settings, configMap: {name: billing, defaultMode: 420}}
  - {name: work, emptyDir: {}}
