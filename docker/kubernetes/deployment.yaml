apiVersion: apps/v1
kind: Deployment
metadata:
  name: query2box
spec:  # the autoscaler sets the number of replicas
  selector:
    matchLabels: {app.kubernetes.io/name: query2box}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: query2box}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # Or the Service named query2box would set QUERY2BOX_PORT to tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: query2box}
      containers:
        - name: query2box
          image: registry.example.com/query2box:0.1.0  # where you pushed it
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: QUERY2BOX_API_KEYS
              valueFrom:
                secretKeyRef: {name: query2box, key: api-keys}
            - {name: QUERY2BOX_WATCH, value: "true"}
            # Traffic goes on arriving for a moment after a pod is told to stop.
            - {name: QUERY2BOX_DRAIN_DELAY, value: "5"}
          resources:  # for one worker, and a model folder of up to 200 MB
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1536Mi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: model, mountPath: /model, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: model
          persistentVolumeClaim: {claimName: query2box-model, readOnly: true}
        - name: scratch
          emptyDir: {}
