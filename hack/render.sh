#!/usr/bin/env bash
# Prints the manifests of a Kustomize folder, with $IMG and $CATALOG_IMG as the images.
# Usage: render.sh FOLDER
set -euo pipefail
kubectl kustomize "$1" | sed -e "s|image: pedalion\$|image: $IMG|" -e "s|image: pedalion-catalog\$|image: $CATALOG_IMG|"
