# One replica: its volume holds the KEGG snapshots. The studies go to object storage.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: pipeline}
spec:
  serviceName: pipeline
  selector:
    matchLabels: {app: pipeline}
  template:
    metadata:
      labels: {app: pipeline, dask: member, store: user}
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: pipeline
          image: localhost/hypertaxa
          args: [hypertaxa, serve, --run-now, "--scheduler=tls://scheduler:8786", --methods=all, --rate=3]
          envFrom:
            - configMapRef: {name: dask}
            - configMapRef: {name: pipeline}
            - secretRef: {name: storage}
          env:
            # Named here, so that the pod does not start without a bucket.
            - name: HYPERTAXA_OUT
              valueFrom: {secretKeyRef: {name: storage, key: HYPERTAXA_OUT}}
            - name: HYPERTAXA_PASSWORD
              valueFrom: {secretKeyRef: {name: login, key: HYPERTAXA_PASSWORD}}
            - {name: PREFECT_API_AUTH_STRING, value: "admin:$(HYPERTAXA_PASSWORD)"}
            - {name: PREFECT_API_URL, value: "http://prefect:4200/api"}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: dask, mountPath: /secrets/dask, readOnly: true}
          readinessProbe:
            exec: {command: [hypertaxa, serve, --check]}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
      volumes:
        - {name: dask, secret: {secretName: dask}}
  volumeClaimTemplates:
    - metadata: {name: workspace}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 20Gi}}
