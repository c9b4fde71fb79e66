apiVersion: apps/v1
kind: Deployment
metadata:
  name: byline-trainer
  # Not the workers' label, by which their Services and their budget select.
  labels:
    app.kubernetes.io/name: byline-trainer
spec:
  replicas: 1
  # Workers carry on without a trainer, and two at once would only fit the same model twice.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: byline-trainer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: byline-trainer
    spec:
      # A Service named byline would set BYLINE_PORT to tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      # The trainer takes up to 20 seconds to stop.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: trainer
          image: byline
          args: [trainer]
          # The first model also needs BYLINE_ATTRIBUTE if the labels have several columns.
          env:
            - name: BYLINE_KAFKA_CONFIG
              value: /etc/byline/kafka.properties
            - name: BYLINE_HOST
              value: 0.0.0.0
            - name: BYLINE_PORT
              value: "8080"
            - name: BYLINE_LOG_FORMAT
              value: json
          ports:
            - name: http
              containerPort: 8080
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
          # Ready means that Kafka answers, whether or not a model can be fitted.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            requests: {cpu: 500m, memory: 3Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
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
