FROM debian:12-slim AS build
COPY . /escrow
RUN /escrow/scripts/package

FROM debian:12-slim
COPY --from=build /escrow/build/package/*.deb /tmp/
# A fixed id, so that a volume stays readable for the next image.
RUN useradd --system --uid 987 --user-group --home-dir /var/lib/escrow --shell /usr/sbin/nologin escrow \
    && apt-get update \
    && apt-get install -y --no-install-recommends /tmp/escrow_*.deb \
    && rm -rf /tmp/escrow_*.deb /var/lib/apt/lists/*
USER escrow
VOLUME /var/lib/escrow
EXPOSE 8081 9876 9880 10909 10911
# A published port does not reach the container's loopback. So it starts only with accounts, or allowAnonymous=true.
ENTRYPOINT ["escrow", "serve", "-c", "/etc/escrow/broker.conf", "--set", "bindAddress=0.0.0.0"]
