# From the repository's root:
#   docker build -f docker/Dockerfile -t hypertaxa:cpu .
#   docker build -f docker/Dockerfile -t hypertaxa:cuda --build-arg VARIANT=cuda .

# Any Debian with Python 3.11, its venv module and openssl.
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS build
# PyPI's PyTorch brings its own CUDA libraries, so the variants differ in that one package.
ARG VARIANT=cpu
# Set it empty where pip's own settings lead to a CPU build.
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source

# The dependencies come first, so that a change of code reuses their layer.
COPY pyproject.toml constraints.txt ./
RUN set -e; \
    python3 -m venv /opt/venv; \
    case "$VARIANT" in \
      cpu) pip install --constraint constraints.txt --no-deps ${TORCH_CPU_INDEX:+--index-url "$TORCH_CPU_INDEX"} torch ;; \
      cuda) ;; \
      *) echo "VARIANT is cpu or cuda, not $VARIANT." >&2; exit 1 ;; \
    esac; \
    python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
      > requirements.txt; \
    pip install --constraint constraints.txt --requirement requirements.txt

COPY . .
RUN pip install --no-deps . && pip check


FROM ${BASE}
COPY --from=build /opt/venv /opt/venv
COPY docker/bin/ /usr/local/bin/
# HOME, USER and the open folders let the image also run as `--user $(id -u)`, for a bind mount.
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONSAFEPATH=1 \
    PYTHONUNBUFFERED=1 \
    HOME=/tmp \
    USER=hypertaxa \
    HYPERTAXA_HOME=/workspace \
    NUMBA_CACHE_DIR=/kernels
# GKE mounts the GPU's driver here.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home hypertaxa \
    && install -d -o hypertaxa -g hypertaxa /results /secrets/dask /secrets/database \
    && install -d -o hypertaxa -g hypertaxa -m 777 /workspace /kernels
USER 10001:10001
WORKDIR /results

# The demo compiles the kernels. Its workspace holds a generated password, which must not stay in the image.
RUN mkdir /tmp/build \
    && HOME=/tmp/build TMPDIR=/tmp/build HYPERTAXA_HOME=/tmp/build/workspace hypertaxa demo --out /tmp/build/demo \
    && rm -r /tmp/build \
    && chmod -R a+rwX /kernels

CMD ["hypertaxa", "--help"]
