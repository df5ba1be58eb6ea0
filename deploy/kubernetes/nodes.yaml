# A StatefulSet, because a node's outbox must outlast its pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: steadygate
spec:
  serviceName: steadygate-nodes
  replicas: 3
  podManagementPolicy: Parallel
  minReadySeconds: 5
  template:
    spec:
      # drain_delay, shutdown, and 20 s for the last alerts, spans and records.
      terminationGracePeriodSeconds: 150
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: steadygate}
      containers:
        - name: steadygate
          image: steadygate
          args: [serve, --config, /etc/steadygate/steadygate.toml]
          envFrom:
            - secretRef: {name: steadygate}
          ports:
            - {name: http, containerPort: 7171}
          # No probe fails for want of Postgres.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
            - {name: config, mountPath: /etc/steadygate, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: config
          configMap: {name: steadygate}
  volumeClaimTemplates:
    # SQLite needs a block device, and not a network file system.
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: steadygate
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: steadygate}
