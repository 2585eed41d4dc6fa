# kubectl apply -k deploy, once the secrets exist: docs/deployment.md says how.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hypertaxa

resources:
  - kubernetes/namespace.yaml
  - kubernetes/network-policy.yaml
  - kubernetes/postgres.yaml
  - kubernetes/prefect.yaml
  - kubernetes/dask.yaml
  - kubernetes/pipeline.yaml

patches:
  - path: kubernetes/confinement.yaml
    target: {kind: Deployment|StatefulSet}

# Set these to where you pushed the images.
images:
  - {name: localhost/hypertaxa, newName: registry.example.com/hypertaxa, newTag: cpu}
  - {name: localhost/hypertaxa-cuda, newName: registry.example.com/hypertaxa, newTag: cuda}

replicas:
  - {name: worker, count: 2}
  - {name: gpu-worker, count: 0}

configMapGenerator:
  - name: pipeline
    literals:
      - HYPERTAXA_CRON=0 3 * * 1
      - HYPERTAXA_TIMEZONE=UTC
  - {name: dask, envs: [dask.env]}
  - {name: prefect, envs: [prefect.env]}

secretGenerator:
  - {name: login, envs: [secrets/login.env]}
  - {name: storage, envs: [secrets/storage.env]}
  - {name: dask, files: [secrets/dask/cert.pem, secrets/dask/key.pem]}
  - {name: database, files: [secrets/database/password]}
