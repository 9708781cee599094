# From the repository's root: docker build -f deploy/Dockerfile -t lagtail:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && deploy/image-root.sh target/release/lagtail /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 9308
ENTRYPOINT ["/usr/bin/lagtail"]
