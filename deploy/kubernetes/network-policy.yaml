# Nothing may enter or leave a pod but DNS and what the policies below allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector: {matchLabels: {app: postgres}}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: prefect}}}]
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: prefect}
spec:
  podSelector: {matchLabels: {app: prefect}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {app: pipeline}}}]
      ports: [{port: 4200}]
  egress:
    - to: [{podSelector: {matchLabels: {app: postgres}}}]
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: pipeline}
spec:
  podSelector: {matchLabels: {app: pipeline}}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app: prefect}}}]
      ports: [{port: 4200}]
---
# Workers listen on any free port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dask}
spec:
  podSelector: {matchLabels: {dask: member}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {dask: member}}}]
  egress:
    - to: [{podSelector: {matchLabels: {dask: member}}}]
---
# The object store and KEGG. Add a rule for a store on another port, or inside the cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: https}
spec:
  podSelector: {matchLabels: {store: user}}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}}]
      ports: [{port: 443}]
