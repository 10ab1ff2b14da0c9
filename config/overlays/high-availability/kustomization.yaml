# Three replicas on different nodes and, where there are several, in different zones.
resources:
- ../../default
- disruption-budget.yaml
patches:
- path: spread.yaml
