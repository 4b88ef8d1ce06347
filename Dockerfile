FROM python:3.13-slim-bookworm AS build
RUN pip install --no-cache-dir "uv<1"
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/autoloop \
    uv sync --frozen --no-dev --no-editable --extra postgres --compile-bytecode

FROM python:3.13-slim-bookworm
# tini collects the processes that agents leave behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git tini \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home autoloop \
    && install --directory --owner autoloop --group autoloop --mode 0700 /data
COPY --from=build /opt/autoloop /opt/autoloop
RUN ln -s /opt/autoloop/bin/autoloop /usr/local/bin/autoloop

ENV AUTOLOOP_HOME=/data AUTOLOOP_LOG_FORMAT=json
USER 10001
VOLUME /data
EXPOSE 8787
HEALTHCHECK --timeout=15s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8787/healthz')"]
ENTRYPOINT ["tini", "--", "autoloop"]
CMD ["up", "--host", "0.0.0.0"]
