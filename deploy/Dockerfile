# From the top of the checkout:
#   docker build -f deploy/Dockerfile -t gatecrew .                           the server and the workers
#   docker build -f deploy/Dockerfile --target sandbox -t gatecrew-sandbox .  for GATECREW_SANDBOX=docker
ARG BASE=debian:13-slim

FROM ${BASE} AS sandbox
# Debian's packages for the repositories' own code. Add golang-go, cargo, maven or ruby-bundler as you need.
ARG TOOLCHAINS="build-essential python3-dev nodejs npm"
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git python3 python3-venv ripgrep socat tini ${TOOLCHAINS} \
    && rm -rf /var/lib/apt/lists/*
COPY deploy/constraints.txt /usr/src/gatecrew/
RUN python3 -m venv /tmp/uv \
    && /tmp/uv/bin/pip install --no-cache-dir --constraint /usr/src/gatecrew/constraints.txt uv \
    && mv /tmp/uv/bin/uv /tmp/uv/bin/uvx /usr/local/bin/ \
    && rm -rf /tmp/uv

FROM sandbox AS build
WORKDIR /usr/src/gatecrew
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 VIRTUAL_ENV=/opt/gatecrew
COPY pyproject.toml ./
RUN uv venv --python /usr/bin/python3 /opt/gatecrew \
    && uv pip install --constraints constraints.txt --requirements pyproject.toml
COPY . ./
RUN uv pip install --no-deps --build-constraints constraints.txt .

FROM sandbox
COPY --from=build /opt/gatecrew /opt/gatecrew
# Only the command joins the PATH, or repositories' code would take this environment for its Python.
RUN ln -s /opt/gatecrew/bin/gatecrew /usr/local/bin/ \
    && useradd --uid 10001 --user-group --home-dir /var/lib/gatecrew --shell /usr/sbin/nologin gatecrew \
    && install -d -o gatecrew -g gatecrew -m 700 /var/lib/gatecrew /var/lib/gatecrew-worker
ENV GATECREW_DATA_DIR=/var/lib/gatecrew
USER 10001:10001
WORKDIR /var/lib/gatecrew
EXPOSE 8000
ENTRYPOINT ["tini", "--", "gatecrew"]
CMD ["serve", "--host", "0.0.0.0"]
