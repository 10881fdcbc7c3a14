# The metric reaches the autoscaler through a custom metrics server, such as prometheus-adapter.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tenstile
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: tenstile }
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: Pods
      pods:
        metric: { name: tenstile_queue_length }
        # One replica runs 32 generations at once, and the queue counts those too.
        target: { type: AverageValue, averageValue: "32" }
  behavior:
    # A new pod takes minutes to load, so one that is there is kept through a lull.
    scaleDown: { stabilizationWindowSeconds: 900 }
