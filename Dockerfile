FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
# Optional parts, separated by commas: --build-arg EXTRAS=grpc,features
ARG EXTRAS=""
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/sidelight \
    && pip --python /opt/sidelight/bin/python install --no-cache-dir \
        --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM base
RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin sidelight \
    && install -d -o sidelight -g sidelight -m 0700 /data
COPY --from=build /opt/sidelight /opt/sidelight
# Inside a container, loopback is out of everyone's reach. What you publish decides who gets in.
ENV PATH=/opt/sidelight/bin:$PATH \
    SIDELIGHT_HOST=0.0.0.0 \
    SIDELIGHT_ADMIN_HOST=0.0.0.0 \
    SIDELIGHT_DATA_DIR=/data
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8080 8081
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-I", "-S", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('SIDELIGHT_ADMIN_PORT') or 8081)); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["sidelight"]
CMD ["serve"]
