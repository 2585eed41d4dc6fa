# A patch for every pod.
- op: add
  path: /spec/template/spec/securityContext
  value:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
- {op: add, path: /spec/template/spec/automountServiceAccountToken, value: false}
# Variables such as PREFECT_PORT could be taken for settings.
- {op: add, path: /spec/template/spec/enableServiceLinks, value: false}
