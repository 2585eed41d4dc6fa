# Workers have no nanny: Kubernetes restarts one that exceeds its memory. Nor do they have a liveness probe, which a
# long job could fail.
apiVersion: v1
kind: Service
metadata: {name: scheduler}
spec:
  selector: {app: scheduler}
  ports: [{port: 8786}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scheduler}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: scheduler}
  template:
    metadata:
      labels: {app: scheduler, dask: member}
    spec:
      containers:
        - name: scheduler
          image: localhost/hypertaxa
          args: [dask, scheduler, --protocol, tls, --host, 0.0.0.0, --port, "8786", --no-dashboard,
                 --dashboard-address, "127.0.0.1:8787"]
          envFrom:
            - configMapRef: {name: dask}
          volumeMounts:
            - {name: dask, mountPath: /secrets/dask, readOnly: true}
          readinessProbe: &health
            exec: {command: [http-health, "127.0.0.1:8787", /health]}
            timeoutSeconds: 10
          livenessProbe:
            <<: *health
            failureThreshold: 30
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
      volumes:
        - {name: dask, secret: {secretName: dask}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker, dask: member, store: user}
    spec:
      containers:
        - name: worker
          image: localhost/hypertaxa
          args: [dask, worker, "tls://scheduler:8786", --nthreads, "1", --no-nanny, --no-dashboard,
                 --dashboard-address, "127.0.0.1:8788", --memory-limit, 4GB]
          envFrom:
            - configMapRef: {name: dask}
            - secretRef: {name: storage}
          volumeMounts:
            - {name: dask, mountPath: /secrets/dask, readOnly: true}
          readinessProbe:
            exec: {command: [http-health, "127.0.0.1:8788", /health]}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
      volumes:
        - {name: dask, secret: {secretName: dask}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gpu-worker}
spec:
  selector:
    matchLabels: {app: gpu-worker}
  template:
    metadata:
      labels: {app: gpu-worker, dask: member, store: user}
    spec:
      containers:
        - name: gpu-worker
          image: localhost/hypertaxa-cuda
          args: [dask, worker, "tls://scheduler:8786", --nthreads, "1", --no-nanny, --no-dashboard,
                 --dashboard-address, "127.0.0.1:8788", --memory-limit, 8GB, --resources, GPU=1]
          envFrom:
            - configMapRef: {name: dask}
            - secretRef: {name: storage}
          volumeMounts:
            - {name: dask, mountPath: /secrets/dask, readOnly: true}
          readinessProbe:
            exec: {command: [http-health, "127.0.0.1:8788", /health]}
            timeoutSeconds: 10
          resources:
            requests: {cpu: "1", memory: 8Gi}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
      volumes:
        - {name: dask, secret: {secretName: dask}}
