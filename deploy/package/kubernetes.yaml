# One Orrery server. It needs the image of the Dockerfile beside this file, and two secrets:
#   kubectl create secret tls orrery-tls --cert server.crt --key server.key
#   kubectl create secret generic orrery-tokens --from-file tokens
apiVersion: v1
kind: Service
metadata:
  name: orrery
spec:
  clusterIP: None
  selector: {app: orrery}
  ports:
    - {name: grpc, port: 7654}
    - {name: metrics, port: 7655}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orrery
spec:
  serviceName: orrery
  # A second replica would be a second, separate database.
  replicas: 1
  selector:
    matchLabels: {app: orrery}
  template:
    metadata:
      labels: {app: orrery}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 654
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: orreryd
          image: orrery:0.2.0
          args:
            - --threads=2
            - --tls-cert=/etc/orrery/tls/tls.crt
            - --tls-key=/etc/orrery/tls/tls.key
            - --tokens=/etc/orrery/tokens/tokens
            - --metrics-listen=0.0.0.0:7655
            # The kubelet's gRPC probes do not speak TLS.
            - --health-listen=0.0.0.0:7656
          ports:
            - {name: grpc, containerPort: 7654}
            - {name: metrics, containerPort: 7655}
          # It listens only once the dimensions are in memory.
          startupProbe:
            grpc: {port: 7656}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc: {port: 7656}
            periodSeconds: 5
          livenessProbe:
            grpc: {port: 7656}
            timeoutSeconds: 5
            failureThreshold: 6
          # The memory limit follows the container's.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A folder of the volume, which leaves out its lost+found.
            - {name: data, mountPath: /var/lib/orrery, subPath: orrery}
            - {name: tls, mountPath: /etc/orrery/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/orrery/tokens, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: orrery-tls}
        - name: tokens
          secret: {secretName: orrery-tokens}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
