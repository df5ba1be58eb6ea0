FROM docker.io/library/rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock askama.toml ./
COPY benches benches
COPY migrations migrations
COPY prices prices
COPY src src
COPY web web
RUN cargo build --release --locked --bin steadygate

FROM docker.io/library/debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data steadygate \
    && install --directory --owner steadygate --group steadygate /data
COPY --from=build /src/target/release/steadygate /usr/local/bin/steadygate
USER 10001:10001
ENV STEADYGATE_LISTEN=0.0.0.0:7171 STEADYGATE_DATA_DIR=/data
VOLUME /data
EXPOSE 7171
HEALTHCHECK --interval=10s --timeout=3s CMD ["steadygate", "health"]
ENTRYPOINT ["steadygate"]
