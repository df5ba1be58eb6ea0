apiVersion: v1
kind: Service
metadata:
  name: steadygate
spec:
  ports:
    - {name: http, port: 7171, targetPort: http}
---
# Names each node, for the StatefulSet and for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: steadygate-nodes
spec:
  clusterIP: None
  ports:
    - {name: http, port: 7171, targetPort: http}
