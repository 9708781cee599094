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
