#!/bin/sh
# Builds target/dist/lagtail-VERSION-linux-ARCH.tar.gz for this machine's architecture.
set -eu
cd "$(dirname "$0")/.."
target=$(uname -m)-unknown-linux-gnu
case $target in
  x86_64-*) arch=amd64 ;;
  aarch64-*) arch=arm64 ;;
  *) echo "There is no release for $target." >&2; exit 1 ;;
esac

# jemalloc will not start where pages are larger than it was built for, and arm64 kernels use up to 64 KiB.
export AARCH64_UNKNOWN_LINUX_GNU_JEMALLOC_SYS_WITH_LG_PAGE=16
# Zig builds against an old glibc, whichever this machine has. librdkafka's configure script must be told so itself.
glibc=2.17
# layout.ld goes by the names of functions, and only this scheme puts a generic one's types in its name.
export RUSTFLAGS="${RUSTFLAGS:-} -C symbol-mangling-version=v0"
CC="cargo-zigbuild zig cc -- -fno-sanitize=all -target $(uname -m)-linux-gnu.$glibc" \
  cargo-zigbuild rustc --bin lagtail --release --locked --features portable --target "$target.$glibc" \
  -- -C link-arg="-Wl,-T,$PWD/deploy/layout.ld"
binary=target/$target/release/lagtail

name=$("$binary" --version | tr ' ' -)-linux-$arch
folder=target/dist/$name
rm -rf "$folder"
install -D -s "$binary" "$folder/lagtail"
cp LICENSE README.md CHANGELOG.md config.example.yaml deploy/lagtail.service deploy/helm/lagtail/files/rules.yaml "$folder"
install -D -m 644 -t "$folder/dashboards" dashboards/*.json
deploy/licences.sh "$folder/licences" --features portable
tar -C target/dist --owner=0 --group=0 -czf "$folder.tar.gz" "$name"
echo "$folder.tar.gz"
