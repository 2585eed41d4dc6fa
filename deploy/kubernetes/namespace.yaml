apiVersion: v1
kind: Namespace
metadata:
  name: hypertaxa
  labels:
    pod-security.kubernetes.io/enforce: restricted
