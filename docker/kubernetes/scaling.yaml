apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: query2box
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: query2box}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: query2box
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: query2box}
