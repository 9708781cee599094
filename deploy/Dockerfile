# From the repository's root: docker build -f deploy/Dockerfile -t lagtail:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
# jemalloc will not start where pages are larger than it was built for, and arm64 kernels use up to 64 KiB.
ENV AARCH64_UNKNOWN_LINUX_GNU_JEMALLOC_SYS_WITH_LG_PAGE=16
RUN cargo build --release --locked && deploy/image-root.sh target/release/lagtail /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 9308
ENTRYPOINT ["/usr/bin/lagtail"]
