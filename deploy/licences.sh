#!/bin/sh
# licences.sh FOLDER [CARGO FLAGS]: gathers the licences of the crates that lagtail is built from, and of the C libraries in them.
set -eu
mkdir -p "$1"
folder=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."

# A few crates ship no text of their licence, so the list names each one's.
cargo tree --locked --package lagtail --edges normal,build --prefix none --format '{p} {l} {r}' "$@" |
  sed -e '/^lagtail /d' -e 's/ (\*)$//' -e 's/ (proc-macro)//' | sort -u > "$folder/CRATES.txt"

manifests=$(cargo metadata --locked --format-version 1 --filter-platform "$(rustc --print host-tuple)" "$@" |
  grep -o '"manifest_path":"[^"]*"' | cut -d '"' -f 4)
while read -r name version _; do
  crate=$name-${version#v}
  manifest=$(echo "$manifests" | grep -F "/$crate/Cargo.toml")
  mkdir -p "$folder/$crate"
  cd "$(dirname "$manifest")"
  find . -maxdepth 3 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'copyright*' \) \
    -exec cp --parents -t "$folder/$crate" {} +
done < "$folder/CRATES.txt"
find "$folder" -type d -empty -delete
chmod -R a+rX "$folder"
