apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: byline
  labels:
    app.kubernetes.io/name: byline
spec:
  maxUnavailable: 1
  # Not AlwaysAllow: the rebalance after one eviction can make every other worker unready.
  unhealthyPodEvictionPolicy: IfHealthyBudget
  selector:
    matchLabels:
      app.kubernetes.io/name: byline
