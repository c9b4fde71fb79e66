# Gives each worker the name that it advertises to the others.
apiVersion: v1
kind: Service
metadata:
  name: byline-workers
  labels:
    app.kubernetes.io/name: byline
spec:
  clusterIP: None
  # Or the names would vanish in a rebalance, and resolvers would remember that.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: byline
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# For clients: any worker that is ready, which forwards a lookup to the author's owner.
apiVersion: v1
kind: Service
metadata:
  name: byline-lookup
  labels:
    app.kubernetes.io/name: byline
spec:
  selector:
    app.kubernetes.io/name: byline
  ports:
    - {name: http, port: 8080, targetPort: http}
