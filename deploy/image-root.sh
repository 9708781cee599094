#!/bin/sh
# image-root.sh BINARY FOLDER: fills FOLDER with all that the image holds, on any architecture.
set -eu
binary=$1 root=$2
install -D -s "$binary" "$root/usr/bin/lagtail"
for library in $(ldd "$binary" | grep -o '/[^ ]*'); do
  install -D "$library" "$root$library"
done
# OpenSSL loads this at run time, for PKCS12 stores that Java 8 wrote.
for module in /usr/lib/*/ossl-modules/legacy.so; do
  install -D "$module" "$root$module"
done
# The second path is where Debian's OpenSSL looks.
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
mkdir -p "$root/usr/lib/ssl"
ln -s /etc/ssl/certs/ca-certificates.crt "$root/usr/lib/ssl/cert.pem"
echo 'lagtail:x:65532:65532::/:/sbin/nologin' > "$root/etc/passwd"
echo 'hosts: files dns' > "$root/etc/nsswitch.conf"

"$(dirname "$0")/licences.sh" "$root/usr/share/doc/lagtail/licences"
install -m 644 "$(dirname "$0")/../LICENSE" "$root/usr/share/doc/lagtail/LICENSE"
for package in /usr/share/doc/libc6 /usr/share/doc/libgcc-s1 /usr/share/doc/libssl3* /usr/share/doc/zlib1g /usr/share/doc/ca-certificates; do
  install -D -m 644 "$package/copyright" "$root$package/copyright"
done
cp -R /usr/share/common-licenses "$root/usr/share"
