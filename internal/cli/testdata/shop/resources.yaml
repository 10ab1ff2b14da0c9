apiVersion: v1
kind: Pod
metadata:
  name: good
  labels:
    team: shop
spec:
  containers:
  - name: app
    image: example.com/app:1.2
---
apiVersion: v1
kind: Pod
metadata:
  name: bare
spec:
  containers:
  - name: app
    image: example.com/app:1.2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  template:
    metadata:
      labels:
        team: ""
    spec:
      containers:
      - name: app
        image: example.com/app:1.2
      - name: proxy
        image: example.com/proxy:latest
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
