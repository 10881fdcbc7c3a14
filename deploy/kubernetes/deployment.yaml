apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenstile
spec:
  selector: { matchLabels: {} }
  # A full cluster has no spare card for a new pod to start on.
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  progressDeadlineSeconds: 3900
  template:
    metadata:
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8080" }
    spec:
      automountServiceAccountToken: false
      # The pause container then reaps what a killed worker leaves.
      shareProcessNamespace: true
      # The pause before SIGTERM, and the 30 seconds within which the server ends.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      resourceClaims:
        - { name: cards, resourceClaimTemplateName: tenstile-cards }
      containers:
        - name: server
          image: tenstile
          args: [--model, sentence-transformers/all-MiniLM-L6-v2]
          env:
            - name: TENSTILE_API_KEY
              valueFrom:
                secretKeyRef: { name: tenstile, key: api-key }
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: { name: tenstile, key: hf-token, optional: true }
          ports:
            - { name: http, containerPort: 8080 }
          resources:
            claims: [{ name: cards }]
            requests: { cpu: "2" }
            # Each chip takes one huge page, and an n300 has two chips.
            limits: { memory: 8Gi, hugepages-1Gi: 2Gi }
          volumeMounts:
            - { name: hugepages, mountPath: /dev/hugepages-1G }
            - { name: models, mountPath: /models }
          # The port opens once every model has loaded, which a first download may put off for an hour.
          startupProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 5
            failureThreshold: 720
          readinessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 2
            failureThreshold: 2
          # A server with no ready replica is reloading them, and a restart would only begin that again.
          livenessProbe:
            tcpSocket: { port: http }
          lifecycle:
            # Requests still arrive until every proxy has heard that the pod is going.
            preStop:
              sleep: { seconds: 10 }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - name: hugepages
          emptyDir: { medium: HugePages-1Gi }
        - name: models
          persistentVolumeClaim: { claimName: tenstile-models }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenstile
spec:
  maxUnavailable: 1
  selector: { matchLabels: {} }
