apiVersion: v1
kind: Service
metadata: {name: prefect}
spec:
  selector: {app: prefect}
  ports: [{port: 4200}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: prefect}
spec:
  serviceName: prefect
  selector:
    matchLabels: {app: prefect}
  template:
    metadata:
      labels: {app: prefect}
    spec:
      containers:
        - name: prefect
          image: localhost/hypertaxa
          args:
            - sh
            - -c
            - PREFECT_SERVER_DATABASE_PASSWORD=`cat /secrets/database/password` exec uvicorn --factory flows.server.reports:prefect_with_reports --host 0.0.0.0 --port 4200 --no-access-log
          envFrom:
            - configMapRef: {name: prefect}
          env:
            - name: HYPERTAXA_PASSWORD
              valueFrom: {secretKeyRef: {name: login, key: HYPERTAXA_PASSWORD}}
            - {name: PREFECT_SERVER_API_AUTH_STRING, value: "admin:$(HYPERTAXA_PASSWORD)"}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: database, mountPath: /secrets/database, readOnly: true}
          readinessProbe: &health
            exec: {command: [http-health, "127.0.0.1:4200", /api/health]}
            timeoutSeconds: 10
          livenessProbe:
            <<: *health
            failureThreshold: 30
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
      volumes:
        - {name: database, secret: {secretName: database}}
  volumeClaimTemplates:
    - metadata: {name: workspace}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
