# From the root of the repository: docker build -f deploy/package/Dockerfile -t orrery:0.2.0 .

FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN deploy/package/build

FROM debian:12-slim
# The user comes first, so that its number is known to Kubernetes and to mounted volumes.
RUN --mount=from=build,source=/source/build/packages,target=/packages \
    groupadd --system --gid 654 orrery \
    && useradd --system --uid 654 --gid 654 orrery \
    && install -d -o orrery -g orrery /var/lib/orrery \
    && apt-get update \
    && apt-get install -y --no-install-recommends \
        /packages/orrery-server_*.deb /packages/orrery-client_*.deb \
    && rm -rf /var/lib/apt/lists/*
USER 654:654
VOLUME /var/lib/orrery
EXPOSE 7654
# This address needs further arguments: TLS and credentials, or --insecure.
ENTRYPOINT ["orreryd", "--data", "/var/lib/orrery", "--listen", "0.0.0.0:7654"]
