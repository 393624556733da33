# An Agones Fleet in which each pod is one match: a node, and your game's server beside it.
# It has not met a real cluster. Put in your two images, and make the secret first:
#
#   kubectl create secret generic repnode-keys --from-file=keys/node.key --from-file=keys/token.pub
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: repnode
spec:
  replicas: 4
  template:
    spec:
      container: repnode # whose health and ports these are
      ports:
        - name: players
          portPolicy: Dynamic
          containerPort: 7777
          protocol: UDP
      health:
        initialDelaySeconds: 10
        periodSeconds: 5 # the node pings every 2
        failureThreshold: 3
      template:
        spec:
          terminationGracePeriodSeconds: 60 # the drain, and time to close
          securityContext:
            fsGroup: 65532 # lets the node read the keys, and the game reach the socket
          containers:
            - name: repnode
              image: registry.example.com/repnode:0.1.0
              args: [serve]
              env:
                - { name: REPNODE_KEYS, value: /etc/repnode/keys }
                - { name: REPNODE_BRIDGE_SOCKET, value: /run/repnode/bridge.sock }
                - { name: REPNODE_BRIDGE_SOCKET_MODE, value: "0660" }
                - { name: REPNODE_DRAIN_TIME, value: 30s }
                - { name: REPNODE_LOG_FORMAT, value: json }
                - { name: REPNODE_GOMAXPROCS, value: "2" } # these two are from repnode tune
                - { name: REPNODE_SHARDS, value: "1" }
              resources: # no CPU limit: a spent quota stops the process for longer than a tick
                requests: { cpu: 250m, memory: 128Mi }
                limits: { memory: 1Gi }
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
                seccompProfile: { type: RuntimeDefault }
              volumeMounts:
                - { name: keys, mountPath: /etc/repnode/keys, readOnly: true }
                - { name: bridge, mountPath: /run/repnode }
            # It gets SIGTERM when the node does. It must outlive that, and tick until the node says goodbye.
            - name: game
              image: registry.example.com/your-game:1.0.0
              volumeMounts:
                - { name: bridge, mountPath: /run/repnode }
          volumes:
            - { name: keys, secret: { secretName: repnode-keys, defaultMode: 0440 } }
            - { name: bridge, emptyDir: { medium: Memory } }
