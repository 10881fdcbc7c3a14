# Tenstorrent's DRA driver gives each pod its own boards.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: tenstile-cards
spec:
  spec:
    devices:
      requests:
        - name: boards
          exactly: { deviceClassName: tenstorrent.com, allocationMode: ExactCount, count: 1 }
