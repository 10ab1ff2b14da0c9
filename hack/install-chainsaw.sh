#!/usr/bin/env bash
# Builds Chainsaw, which runs the corpus's cluster cases.
# Usage: install-chainsaw.sh VERSION OUTPUT
set -euo pipefail
version=$1 output=$2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
go mod download "github.com/kyverno/chainsaw@$version"
cp -R "$(go env GOMODCACHE)/github.com/kyverno/chainsaw@$version" src
chmod -R u+w src
cd src

# A plain `go install` fails: Go 1.26 added a method to the interface through which Chainsaw drives package testing.
echo 'func (*TestDeps) ModulePath() string { return "" }' >>pkg/runner/internal/test_deps.go

# Cases read local files alone. Without the downloader and its cloud SDKs the build takes half as long.
mkdir getter
echo 'module github.com/hashicorp/go-getter' >getter/go.mod
cat >getter/getter.go <<'GO'
package getter

import (
	"context"
	"errors"
)

const ClientModeFile = 0

type Client struct {
	Ctx      context.Context
	Src, Dst string
	Mode     int
}

func (*Client) Get() error { return errors.New("this build of Chainsaw reads local files only") }
GO
go mod edit -replace github.com/hashicorp/go-getter=./getter

go build -mod=mod -ldflags='-s -w' -o "$output" .
