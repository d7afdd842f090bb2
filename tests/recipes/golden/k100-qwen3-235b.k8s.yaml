# k100-qwen3-235b, written by `imgkit export`.
# The cluster needs:
#   the image imgkit/dcu-vllm:FINGERPRINT
#   the LeaderWorkerSet controller
#   the weights in /srv/models/Qwen/Qwen3-235B-A22B, on every node that may run a pod
#   a Secret:
#     RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#     kubectl create secret generic k100-qwen3-235b --from-literal=VLLM_API_KEY="$VLLM_API_KEY" --from-literal=RAY_AUTH_TOKEN="$RAY_AUTH_TOKEN"
# Each new pod compiles again, unless you add --volume-claim imgkit-cache=CLAIM.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: k100-qwen3-235b
  labels:
    app.kubernetes.io/name: k100-qwen3-235b
spec:
  replicas: 1
  startupPolicy: LeaderCreated
  leaderWorkerTemplate:
    size: 2
    restartPolicy: RecreateGroupOnPodRestart
    leaderTemplate:
      metadata:
        labels:
          app.kubernetes.io/name: k100-qwen3-235b
          app.kubernetes.io/component: server
      spec:
        enableServiceLinks: false
        automountServiceAccountToken: false
        shareProcessNamespace: true
        tolerations:
          - key: hygon.com/dcu
            operator: Exists
            effect: NoSchedule
        hostIPC: true
        containers:
          - name: server
            image: "docker.io/imgkit/dcu-vllm:FINGERPRINT"
            imagePullPolicy: Never
            command:
              - /bin/bash
            args:
              - "-c"
              - "source /opt/dtk/env.sh; exec \"$@\""
              - dtk
              - sh
              - "-c"
              - ": \"${VLLM_API_KEY:?other hosts can reach this server}\"; exec \"$@\""
              - key
              - sh
              - "-c"
              - "d=$$(mktemp -d) && printf %s \"$IMGKIT_GUARD\" >\"$d/imgkit_guard.py\" && export IMGKIT_GUARD_DIR=\"$d\" PYTHONPATH=\"$d${PYTHONPATH:+:$PYTHONPATH}\" && exec \"$@\""
              - guard
              - python3
              - /opt/imgkit/ray_cluster.py
              - head
              - "--address"
              - "$(IMGKIT_POD_IP)"
              - "--gpus"
              - "8"
              - "--cpus"
              - "16"
              - "--timeout"
              - "300"
              - "--port"
              - "8011"
              - "--nodes"
              - "2"
              - "--"
              - python3
              - "-m"
              - vllm.entrypoints.openai.api_server
              - "--model"
              - /models/Qwen3-235B-A22B
              - "--served-model-name"
              - Qwen3-235B-A22B
              - "--middleware=imgkit_guard.Guard"
              - "--host"
              - "0.0.0.0"
              - "--port"
              - "8010"
              - "--tensor-parallel-size"
              - "4"
              - "--pipeline-parallel-size"
              - "3"
              - "--dtype"
              - float16
              - "--gpu-memory-utilization"
              - "0.80"
              - "--distributed-executor-backend"
              - ray
              - "--max-model-len"
              - "131072"
              - "--tool-call-parser"
              - hermes
              - "--enable-auto-tool-choice"
              - "--hf-overrides"
              - "{\"rope_scaling\": {\"rope_type\": \"yarn\", \"factor\": 4.0, \"original_max_position_embeddings\": 32768}}"
            env:
              - name: IMGKIT_POD_IP
                valueFrom:
                  fieldRef:
                    fieldPath: status.podIP
              - name: VLLM_CACHE_ROOT
                value: /var/tmp/vllm
              - name: TRITON_CACHE_DIR
                value: /var/tmp/triton
              - name: TORCHINDUCTOR_CACHE_DIR
                value: /var/tmp/inductor
              - name: HIP_VISIBLE_DEVICES
                value: "0,1,2,3,4,5,6,7"
              - name: HSA_OVERRIDE_GFX_VERSION
                value: "9.2.6"
              - name: PYTORCH_ROCM_ARCH
                value: gfx926
              - name: ARG_PYTORCH_ROCM_ARCH
                value: gfx926
              - name: VLLM_USE_TRITON_FLASH_ATTN
                value: "True"
              - name: RAY_EXPERIMENTAL_NOSET_HIP_VISIBLE_DEVICES
                value: "1"
              - name: RAY_EXPERIMENTAL_NOSET_ROCR_VISIBLE_DEVICES
                value: "1"
              - name: VLLM_HOST_IP
                value: "$(IMGKIT_POD_IP)"
              - name: RAY_AUTH_MODE
                value: token
              - name: IMGKIT_GUARD
                value: "import hmac, os, starlette.responses\nkeys = [key for name in [\"VLLM_API_KEY\"] if (key := os.environb.get(name.encode()))]\nclass Guard:\n    def __init__(self, app): self.app = app\n    async def __call__(self, scope, receive, send):\n        sent, root = dict(scope.get(\"headers\", ())), scope.get(\"root_path\", \"\")\n        passes = not keys or scope[\"type\"] == \"lifespan\"\n        passes |= any(scope.get(\"path\") in (path, root + path) for path in [\"/health\", \"/metrics\"])\n        passes |= scope.get(\"method\") == \"OPTIONS\" and {b\"origin\", b\"access-control-request-method\"} <= set(sent)\n        passes |= any(hmac.compare_digest(sent.get(b\"authorization\", b\"\")[7:], key) for key in keys)\n        refusal = starlette.responses.JSONResponse({\"error\": \"Unauthorized\"}, 401)\n        await (self.app if passes else refusal)(scope, receive, send)"
              - name: ALLREDUCE_STREAM_WITH_COMPUTE
                value: "1"
              - name: VLLM_NUMA_BIND
                value: "1"
              - name: VLLM_NO_USAGE_STATS
                value: "1"
              - name: VLLM_API_KEY
                valueFrom:
                  secretKeyRef:
                    name: k100-qwen3-235b
                    key: VLLM_API_KEY
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef:
                    name: k100-qwen3-235b
                    key: RAY_AUTH_TOKEN
            resources:
              limits:
                hygon.com/dcu: 8
            ports:
              - name: http
                containerPort: 8010
            startupProbe:
              httpGet:
                path: /health
                port: http
              periodSeconds: 10
              timeoutSeconds: 10
              failureThreshold: 360
            readinessProbe:
              httpGet:
                path: /health
                port: http
              periodSeconds: 10
              timeoutSeconds: 10
              failureThreshold: 3
            livenessProbe:
              httpGet:
                path: /health
                port: http
              periodSeconds: 10
              timeoutSeconds: 10
              failureThreshold: 18
            securityContext:
              capabilities:
                add:
                  - SYS_PTRACE
              seccompProfile:
                type: Unconfined
              runAsUser: 0
            volumeMounts:
              - name: weights
                mountPath: /models/Qwen3-235B-A22B
                readOnly: true
              - name: hyhal-1
                mountPath: /opt/hyhal
                readOnly: true
              - name: imgkit-cache
                mountPath: /var/tmp
              - name: shm
                mountPath: /dev/shm
        volumes:
          - name: weights
            hostPath:
              path: /srv/models/Qwen/Qwen3-235B-A22B
              type: Directory
          - name: hyhal-1
            hostPath:
              path: /opt/hyhal
          - name: imgkit-cache
            emptyDir: {}
          - name: shm
            emptyDir:
              medium: Memory
              sizeLimit: "400Gi"
    workerTemplate:
      metadata:
        labels:
          app.kubernetes.io/name: k100-qwen3-235b
          app.kubernetes.io/component: worker
      spec:
        enableServiceLinks: false
        automountServiceAccountToken: false
        shareProcessNamespace: true
        tolerations:
          - key: hygon.com/dcu
            operator: Exists
            effect: NoSchedule
        hostIPC: true
        containers:
          - name: server
            image: "docker.io/imgkit/dcu-vllm:FINGERPRINT"
            imagePullPolicy: Never
            command:
              - /bin/bash
            args:
              - "-c"
              - "source /opt/dtk/env.sh; exec \"$@\""
              - dtk
              - python3
              - /opt/imgkit/ray_cluster.py
              - worker
              - "--address"
              - "$(IMGKIT_POD_IP)"
              - "--gpus"
              - "4"
              - "--cpus"
              - "16"
              - "--timeout"
              - "300"
              - "--head"
              - "$(LWS_LEADER_ADDRESS):8011"
            env:
              - name: IMGKIT_POD_IP
                valueFrom:
                  fieldRef:
                    fieldPath: status.podIP
              - name: VLLM_CACHE_ROOT
                value: /var/tmp/vllm
              - name: TRITON_CACHE_DIR
                value: /var/tmp/triton
              - name: TORCHINDUCTOR_CACHE_DIR
                value: /var/tmp/inductor
              - name: HIP_VISIBLE_DEVICES
                value: "0,1,2,3"
              - name: HSA_OVERRIDE_GFX_VERSION
                value: "9.2.6"
              - name: PYTORCH_ROCM_ARCH
                value: gfx926
              - name: ARG_PYTORCH_ROCM_ARCH
                value: gfx926
              - name: VLLM_USE_TRITON_FLASH_ATTN
                value: "True"
              - name: RAY_EXPERIMENTAL_NOSET_HIP_VISIBLE_DEVICES
                value: "1"
              - name: RAY_EXPERIMENTAL_NOSET_ROCR_VISIBLE_DEVICES
                value: "1"
              - name: VLLM_HOST_IP
                value: "$(IMGKIT_POD_IP)"
              - name: RAY_AUTH_MODE
                value: token
              - name: ALLREDUCE_STREAM_WITH_COMPUTE
                value: "1"
              - name: VLLM_NUMA_BIND
                value: "1"
              - name: VLLM_NO_USAGE_STATS
                value: "1"
              - name: VLLM_API_KEY
                valueFrom:
                  secretKeyRef:
                    name: k100-qwen3-235b
                    key: VLLM_API_KEY
              - name: RAY_AUTH_TOKEN
                valueFrom:
                  secretKeyRef:
                    name: k100-qwen3-235b
                    key: RAY_AUTH_TOKEN
            resources:
              limits:
                hygon.com/dcu: 4
            securityContext:
              capabilities:
                add:
                  - SYS_PTRACE
              seccompProfile:
                type: Unconfined
              runAsUser: 0
            volumeMounts:
              - name: weights
                mountPath: /models/Qwen3-235B-A22B
                readOnly: true
              - name: hyhal-1
                mountPath: /opt/hyhal
                readOnly: true
              - name: imgkit-cache
                mountPath: /var/tmp
              - name: shm
                mountPath: /dev/shm
        volumes:
          - name: weights
            hostPath:
              path: /srv/models/Qwen/Qwen3-235B-A22B
              type: Directory
          - name: hyhal-1
            hostPath:
              path: /opt/hyhal
          - name: imgkit-cache
            emptyDir: {}
          - name: shm
            emptyDir:
              medium: Memory
              sizeLimit: "400Gi"
---
apiVersion: v1
kind: Service
metadata:
  name: k100-qwen3-235b-api
  labels:
    app.kubernetes.io/name: k100-qwen3-235b
spec:
  selector:
    app.kubernetes.io/name: k100-qwen3-235b
    app.kubernetes.io/component: server
  ports:
    - name: http
      port: 8010
      targetPort: http
