apiVersion: v1
kind: Service
metadata:
  name: tenstile
spec:
  ports:
    - { name: http, port: 80, targetPort: http }
