apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: byline
  labels:
    app.kubernetes.io/name: byline
spec:
  replicas: 2
  serviceName: byline-workers
  # Workers need no order, and one that is recovering must not hold back the others' start.
  podManagementPolicy: Parallel
  # Let the group settle before a rollout takes the next worker.
  minReadySeconds: 15
  # A state folder is only a copy, and holds personal data, so it goes when its worker does.
  persistentVolumeClaimRetentionPolicy:
    whenDeleted: Delete
    whenScaled: Delete
  selector:
    matchLabels:
      app.kubernetes.io/name: byline
  template:
    metadata:
      labels:
        app.kubernetes.io/name: byline
    spec:
      # A Service named byline would set BYLINE_PORT to tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      # A worker takes up to 20 seconds to stop.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      # A standby copy helps only if it is on another node.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: byline
      containers:
        - name: worker
          image: byline
          args: [worker]
          env:
            - name: POD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: BYLINE_KAFKA_CONFIG
              value: /etc/byline/kafka.properties
            - name: BYLINE_STATE_DIR
              value: /var/lib/byline/state
            - name: BYLINE_HOST
              value: 0.0.0.0
            - name: BYLINE_PORT
              value: "8080"
            - name: BYLINE_ADVERTISE
              value: $(POD).byline-workers.$(NAMESPACE).svc:8080
            - name: BYLINE_TOKEN
              valueFrom:
                secretKeyRef:
                  name: byline
                  key: token
            - name: BYLINE_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8080
          # /healthz answers during recovery and before the first model, so neither is cut short.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 36
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Every worker is unready in a rebalance; a short one should not empty the Service.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: state, mountPath: /var/lib/byline}
            - {name: settings, mountPath: /etc/byline, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          secret:
            secretName: byline
            defaultMode: 0440
        # For numba's cache, which thus outlasts a restart but not a change of image.
        - name: tmp
          emptyDir:
            sizeLimit: 256Mi
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 5Gi
