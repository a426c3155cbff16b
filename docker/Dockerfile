# From the repository's root:
#   docker build -f docker/Dockerfile -t query2box .
#   docker build -f docker/Dockerfile -t query2box:cuda --build-arg FLAVOR=cuda .
ARG BASE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG FLAVOR=cpu
# PyPI's torch for Linux brings gigabytes of CUDA libraries. The CUDA image wants just those.
ARG CPU_TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/query2box/bin:$PATH
COPY requirements.lock docker/requirements-cuda.lock /
RUN python3 -m venv /opt/query2box && case "$FLAVOR" in \
        cpu) pip install --no-deps --index-url "$CPU_TORCH_INDEX" --constraint /requirements.lock torch \
          && pip install --requirement /requirements.lock ;; \
        cuda) pip install --requirement /requirements-cuda.lock ;; \
        *) echo "FLAVOR is cpu or cuda." && exit 1 ;; \
    esac
COPY . /source
RUN pip install --no-deps /source \
 && install /source/docker/entrypoint /usr/local/bin/query2box \
 && /source/docker/compile-kernels

FROM ${BASE}
ARG FLAVOR=cpu
# Triton builds its launcher on first use.
RUN if [ "$FLAVOR" = cuda ]; then \
        apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*; \
    fi
COPY --from=build /opt/query2box /opt/query2box
COPY docker/entrypoint /usr/local/bin/query2box
RUN useradd --uid 10001 --no-create-home query2box && install -d -o 10001 /model /work
# torch asks for the user's name, which an arbitrary --user does not have.
ENV QUERY2BOX_MODEL=/model QUERY2BOX_HOST=0.0.0.0 USER=query2box PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /work
# Keeps /tmp writable under --read-only.
VOLUME /tmp
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python3", "-c", "import os, sys, http.client; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('QUERY2BOX_PORT', 8000))); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["query2box"]
CMD ["serve"]
