#!/usr/bin/env bash
# Prints the folder that holds etcd, kube-apiserver and kubectl, after fetching them into bin if need be.
set -euo pipefail
kubernetes=1.34 etcd=3.4.16 setup_envtest=v0.25.3
bin=$(cd "$(dirname "$0")/../bin" && pwd)

if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
  echo "$KUBEBUILDER_ASSETS"
elif command -v micromamba >/dev/null; then
  prefix=$bin/kubernetes-$kubernetes
  [[ -x $prefix/bin/kube-apiserver ]] || micromamba create -q -y -p "$prefix" -c conda-forge \
    "etcd=$etcd" "kubernetes-server=$kubernetes.3" "kubernetes-client=$kubernetes.3" >&2
  echo "$prefix/bin"
else
  [[ -x $bin/setup-envtest ]] ||
    GOBIN=$bin go install "sigs.k8s.io/controller-runtime/tools/setup-envtest@$setup_envtest"
  "$bin/setup-envtest" use "$kubernetes" --bin-dir "$bin" -p path
fi
