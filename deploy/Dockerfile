# From the top of the checkout: docker build -f deploy/Dockerfile -t byline .
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY constraints.txt ./
# An isolated build would fetch a hatchling that the constraints do not pin.
RUN pip install -c constraints.txt hatchling
COPY pyproject.toml README.md ./
COPY models models
COPY agents agents
RUN pip wheel --no-deps --no-build-isolation --wheel-dir dist . \
    && python -m venv /opt/byline \
    && /opt/byline/bin/pip install --only-binary :all: -c constraints.txt dist/*.whl

FROM ${BASE}
RUN groupadd --gid 10001 byline \
    && useradd --uid 10001 --gid 10001 --no-create-home --shell /usr/sbin/nologin byline \
    && install -d -o 10001 -g 10001 /var/lib/byline
COPY --from=build /opt/byline /opt/byline
# numba would cache beside the source, which this user cannot write.
ENV PATH=/opt/byline/bin:$PATH NUMBA_CACHE_DIR=/tmp/numba
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/byline
ENTRYPOINT ["byline"]
CMD ["--help"]
