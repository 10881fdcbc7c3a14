# All pods share one Hub cache, so a model is downloaded once.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tenstile-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 200Gi }
