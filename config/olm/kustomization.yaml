resources:
- ../namespace
- subscription.yaml
