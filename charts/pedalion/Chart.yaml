apiVersion: v2
name: pedalion
description: Runs Kyverno's ClusterPolicy and Policy unchanged.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
