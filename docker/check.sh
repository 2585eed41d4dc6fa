#!/usr/bin/env bash
# Build the CPU image with no Docker engine, and run the demo in it. Needs root, buildah and debootstrap.
# The base and the layers stay in IMAGE_CHECK_DIR for the next time. Without overlay mounts, set STORAGE_DRIVER=vfs.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $EUID != 0 ]] || ! command -v buildah >/dev/null || ! command -v debootstrap >/dev/null; then
  echo "Run this as root, after: apt-get install buildah debootstrap" >&2
  exit 1
fi

cache=${IMAGE_CHECK_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/hypertaxa-image-check}
mkdir -p "$cache"
export BUILDAH_ISOLATION=chroot
buildah() {
  command buildah --root "$cache/storage" --runroot "$cache/run" --storage-driver "${STORAGE_DRIVER:-overlay}" "$@"
}
trap 'buildah rm --all >/dev/null; rm -rf "$cache/debian"' EXIT

if ! buildah inspect --type image localhost/base &>/dev/null; then
  debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$cache/debian" >/dev/null
  rm "$cache"/debian/var/cache/apt/archives/*.deb
  base=$(buildah from scratch)
  buildah add --quiet "$base" "$cache/debian" /
  buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin "$base"
  buildah commit --quiet "$base" localhost/base >/dev/null
fi

# pip in the build trusts what pip on this machine trusts, and takes PyTorch from its folder of wheels if it is there.
options=()
settings="[global]"
if [[ -f ${PIP_CERT:-} ]]; then
  options+=(--volume "$PIP_CERT:/run/pip/cert.pem:ro")
  settings+=$'\ncert = /run/pip/cert.pem'
fi
if [[ -d ${PIP_FIND_LINKS:-} ]] && compgen -G "$PIP_FIND_LINKS/torch-*+cpu-*.whl" >/dev/null; then
  options+=(--volume "$PIP_FIND_LINKS:/run/pip/wheels:ro" --build-arg TORCH_CPU_INDEX=)
  settings+=$'\nfind-links = /run/pip/wheels'
fi
echo "$settings" >"$cache/pip.conf"
buildah bud --layers --pull-never --file docker/Dockerfile --tag localhost/hypertaxa:cpu \
  --build-arg BASE=localhost/base --volume "$cache/pip.conf:/etc/pip.conf:ro" "${options[@]}" .
buildah rmi --prune >/dev/null

buildah run "$(buildah from --pull-never localhost/hypertaxa:cpu)" bash -euxo pipefail <<'INSIDE'
[[ $(id -u) != 0 && ! -w /opt/venv ]]
[[ -z $(find /workspace /results /secrets /tmp -type f) ]]
python -c 'import torch; assert torch.version.cuda is None'
make-secrets /secrets
before=$(find /kernels -name '*.nbc' -printf '%p %T@\n' | sort | md5sum)
hypertaxa demo
[[ -s demo/report.html && -s demo/manifest.json ]]
# No kernel was compiled again.
[[ -n $(find /kernels -name '*.nbc' -print -quit) && $(find /kernels -name '*.nbc' -printf '%p %T@\n' | sort | md5sum) == "$before" ]]
INSIDE
buildah run --user 12345:12345 "$(buildah from --pull-never localhost/hypertaxa:cpu)" \
  hypertaxa demo --organisms 30 --methods hgae-hyperedges --resamples 0 --workers 1 --out /tmp/demo
buildah images localhost/hypertaxa:cpu
