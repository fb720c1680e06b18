#!/usr/bin/env bash
# Builds the Go examples from Debian's packages, with no network. docs/python.md lists them.
# usage: ops/examples/go/build.sh OUT_FOLDER
set -euo pipefail

out=$(realpath -m "${1:?usage: build.sh OUT_FOLDER}")
cd "$(dirname "$0")"

mkdir -p "$out/gopath/src"
protoc -I ../../../protos --go_out="$out/gopath/src" --go-grpc_out="$out/gopath/src" \
  clickd/v1/predictor.proto clickd/v1/admin.proto

export GO111MODULE=off GOPATH=$out/gopath:/usr/share/gocode
go build -o "$out/" ./adserver ./encodeid
