# From the repository's root: docker build -f ops/deploy/Dockerfile -t clickd .
# For a GPU, name a CUDA devel image and its runtime image; see docs/deployment.md.
ARG BUILD_IMAGE=debian:12-slim
ARG RUN_IMAGE=debian:12-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY ops/setup.sh ops/
RUN ops/setup.sh && apt-get update && apt-get install --yes --no-install-recommends dpkg-dev
COPY . .
RUN ops/build.sh build && ops/package.sh deb --out /packages

FROM ${RUN_IMAGE}
# The user has a fixed number, so that a volume stays its own from one image to the next.
RUN --mount=type=bind,from=build,source=/packages,target=/packages \
    groupadd --gid 7070 clickd && \
    useradd --uid 7070 --gid 7070 --home-dir /var/lib/clickd --shell /usr/sbin/nologin clickd && \
    apt-get update && \
    apt-get install --yes --no-install-recommends /packages/clickd_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER 7070:7070
WORKDIR /var/lib/clickd
VOLUME /var/lib/clickd
ENV TMPDIR=/var/lib/clickd

# Both ports are open to the container's network, so the daemon needs CLICKD_PREDICT_TOKEN,
# CLICKD_FEEDBACK_TOKEN and CLICKD_MONITOR_TOKEN. Give them with `docker run --env-file`, never here.
EXPOSE 7070 7071
ENTRYPOINT ["clickd"]
CMD ["serve", "--state", "/var/lib/clickd/state", "--from", "/models/first", \
     "--listen", "0.0.0.0:7070", "--http", "0.0.0.0:7071"]
