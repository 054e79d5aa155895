# Collects from inside the cluster. docs/without-python.md explains how to build the image and fetch the bundle.
apiVersion: v1
kind: Namespace
metadata:
  name: kubecase
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: collector, namespace: kubecase}
---
# It lists objects and reads pod logs. It cannot read Secrets or change anything.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubecase-job}
rules:
- apiGroups: [""]
  resources: [componentstatuses, configmaps, endpoints, events, limitranges, namespaces, nodes, persistentvolumeclaims,
    persistentvolumes, pods, podtemplates, replicationcontrollers, resourcequotas, serviceaccounts, services]
  verbs: [list]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
# Add the API groups of the custom resources that you want collected.
- apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, apps, autoscaling, batch,
    certificates.k8s.io, coordination.k8s.io, discovery.k8s.io, flowcontrol.apiserver.k8s.io, metrics.k8s.io,
    networking.k8s.io, node.k8s.io, policy, rbac.authorization.k8s.io, resource.k8s.io, scheduling.k8s.io, storage.k8s.io]
  resources: ["*"]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubecase-job}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubecase-job}
subjects: [{kind: ServiceAccount, name: collector, namespace: kubecase}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: collect, namespace: kubecase}
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: collector
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      containers:
      - name: collect
        image: YOUR-REGISTRY/kubecase
        # The pod stays for an hour, so that the bundle can be fetched.
        command: [sh, -c, "/kubecase collect --no-ssh -o /tmp/case.tar.gz && sleep 3600"]
        env: [{name: HOME, value: /tmp}]
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
