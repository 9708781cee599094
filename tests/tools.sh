#!/bin/sh
# tools.sh test|dist|demo|bench|lint: installs the programs that a make target needs, and names those that it cannot.
set -eu
cd "$(dirname "$0")/.."

# A program, or a library that pkg-config knows, and then the package that has it.
debian="cc:build-essential pkg-config:pkg-config openssl.pc:libssl-dev zlib.pc:zlib1g-dev javac:default-jdk-headless mvn:maven"
conda=""
case $1 in
  test | dist)
    debian="$debian libsasl2.pc:libsasl2-dev gssapi.so:libsasl2-modules-gssapi-mit krb5kdc:krb5-kdc kadmin.local:krb5-admin-server
      kinit:krb5-user kcat:kcat promtool:prometheus chromium:chromium go:golang-go npm:npm curl:curl openssl:openssl script:bsdutils
      setpriv:util-linux vmalert:victoria-metrics prometheus-alertmanager:prometheus-alertmanager"
    conda="helm:kubernetes-helm etcd:etcd kube-apiserver:kubernetes-server kubectl:kubernetes-client" ;;
  bench) debian="$debian kcat:kcat" ;;
  lint)
    debian="$debian libsasl2.pc:libsasl2-dev go:golang-go npm:npm shellcheck:shellcheck"
    conda="helm:kubernetes-helm actionlint:actionlint docker-compose:docker-compose cargo-deny:cargo-deny" ;;
esac
[ "$1" != dist ] || debian="$debian perl:perl systemd-analyze:systemd"

PATH=$PATH:/usr/sbin:$PWD/target/tools/bin
has() {
  case $1 in
    *.pc) pkg-config --exists "${1%.pc}" ;;
    gssapi.so) test -e "$(pkg-config --variable=libdir libsasl2)/sasl2/libgssapiv2.so" ;;
    *) command -v "$1" ;;
  esac > /dev/null 2>&1
}
missing() {
  for pair in $1; do has "${pair%:*}" || printf '%s ' "${pair#*:}"; done
}

packages=$(missing "$debian")
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
if [ -n "$packages" ] && has apt-get; then
  echo "Installing $packages"
  # shellcheck disable=SC2086
  { $sudo apt-get update -q && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends $packages; } || true
fi
packages=$(missing "$conda")
if [ -n "$packages" ] && has micromamba; then
  echo "Installing $packages"
  action=$([ -d target/tools/conda-meta ] && echo install || echo create)
  # shellcheck disable=SC2086
  micromamba "$action" -q -y -p "$PWD/target/tools" -c conda-forge $packages || true
fi

# Their makers publish these two on PyPI, and Debian has neither.
if [ "$1" = dist ] && ! has cargo-zigbuild; then
  python3 -m venv target/tools/zig
  target/tools/zig/bin/pip install -q cargo-zigbuild==0.24.1 ziglang==0.17.1
  mkdir -p target/tools/bin
  ln -sf ../zig/bin/cargo-zigbuild target/tools/bin/cargo-zigbuild
  ln -sf ../zig/bin/python-zig target/tools/bin/zig
fi

status=0
has cargo || { echo "Install Rust 1.95 or later." >&2; status=1; }
packages=$(missing "$debian")
[ -z "$packages" ] || { echo "Install these Debian packages, or your system's equivalents: $packages" >&2; status=1; }
packages=$(missing "$conda")
[ -z "$packages" ] || { echo "Install micromamba, or the programs of these conda-forge packages: $packages" >&2; status=1; }
exit $status
