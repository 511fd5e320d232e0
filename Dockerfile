ARG BASE_IMAGE=python:3.12-slim

# hadolint ignore=DL3006
FROM ${BASE_IMAGE} AS build
# For Amazon MSK's IAM login: --build-arg EXTRAS=[msk]
ARG EXTRAS=""
WORKDIR /source
COPY pyproject.toml constraints.txt README.md NOTICE ./
COPY stream_tagger stream_tagger
COPY training training
COPY export export
RUN python -m venv /opt/stream-tagger \
    && /opt/stream-tagger/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

# hadolint ignore=DL3006
FROM ${BASE_IMAGE}
COPY --from=build /opt/stream-tagger /opt/stream-tagger
ENV PATH=/opt/stream-tagger/bin:$PATH \
    STREAM_TAGGER_HTTP_HOST=0.0.0.0 \
    STREAM_TAGGER_HTTP_PORT=6066
USER 10001:10001
EXPOSE 6066
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python", "-c", \
    "import os, urllib.request as r; r.urlopen(f\"http://127.0.0.1:{os.environ['STREAM_TAGGER_HTTP_PORT']}/healthz\")"]
ENTRYPOINT ["stream-tagger"]
CMD ["serve"]
