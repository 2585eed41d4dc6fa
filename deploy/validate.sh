#!/usr/bin/env bash
# Check the Compose file, the Kubernetes manifests and the scripts with their own tools. It starts nothing.
# Tools that are not on PATH come from conda-forge, through micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/.venv/deploy-tools
PATH=$PWD/.venv/bin:$tools/bin:$PATH
if ! hash docker-compose kustomize shellcheck 2>/dev/null; then
  if ! hash micromamba 2>/dev/null; then
    echo "Install docker-compose, kustomize and shellcheck, or micromamba to fetch them." >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
    docker-compose kustomize shellcheck
fi

shellcheck deploy/validate.sh docker/check.sh docker/bin/make-secrets

# A copy, so that the operator's own secrets are neither read nor replaced.
copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
cp -r deploy/*.yaml deploy/*.env deploy/kubernetes "$copy"

HYPERTAXA_PASSWORD=example docker-compose --file "$copy/compose.yaml" --profile gpu config --quiet
if HYPERTAXA_PASSWORD='' docker-compose --file "$copy/compose.yaml" config --quiet 2>/dev/null; then
  echo "Compose must refuse to start without a password." >&2
  exit 1
fi

docker/bin/make-secrets "$copy/secrets"
echo HYPERTAXA_PASSWORD=example >"$copy/secrets/login.env"
echo HYPERTAXA_OUT=s3://example/kegg >"$copy/secrets/storage.env"
kustomize build "$copy" --output "$copy/manifests.yaml"
kubernetes-validate --strict --quiet "$copy/manifests.yaml"
echo "The deployment files are valid."
