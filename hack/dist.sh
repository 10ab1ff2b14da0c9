#!/usr/bin/env bash
# Builds release archives of the CLI in dist, with their checksums.
# Usage: dist.sh LDFLAGS OS/ARCH...
set -euo pipefail
ldflags=$1
shift
: "${VERSION:?is not set; use make dist}"
# Or tar on macOS adds a ._ file for each one's attributes.
export COPYFILE_DISABLE=1

# Compiling takes minutes, so what would fail after it fails here.
for tool in shasum $([[ $* != *windows* ]] || echo zip); do
  command -v "$tool" >/dev/null || { echo "make dist needs $tool." >&2; exit 1; }
done

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist
dist=$PWD/dist
archives=()

# notices prints the licences and notices of Go and of the modules that are linked in.
notices() {
  { echo "Go $(go env GOROOT)"
    go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/pedalion | sort -u
  } | while read -r module folder; do
    printf '\n==== %s\n\n' "$module"
    find "$folder/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
  done
}

for platform; do
  export CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/}
  name=pedalion_${VERSION}_${GOOS}_$GOARCH
  echo "Building $name"
  go build -trimpath -ldflags "$ldflags" -o "$stage/$name/" ./cmd/pedalion
  cp LICENSE README.md "$stage/$name"
  notices >"$stage/$name/THIRD-PARTY-NOTICES"
  if [[ $GOOS == windows ]]; then
    archives+=("$name.zip")
    rm -f "$dist/$name.zip"
    zip -qj "$dist/$name.zip" "$stage/$name"/*
  else
    archives+=("$name.tar.gz")
    (cd "$stage/$name" && tar -czf "$dist/$name.tar.gz" -- *)
  fi
done
(cd dist && shasum -a 256 "${archives[@]}" | tee checksums.txt)
