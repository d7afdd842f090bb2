# aiak-llama3-8b, written by `imgkit export`.
# The cluster needs:
#   the image imgkit/aiak:FINGERPRINT
#   the weights in /srv/models/_bos/cce-ai-datasets+huggingface.co+meta-llama+Meta-Llama-3-8B, on every node that may run a pod
#   a Secret:
#     kubectl create secret generic aiak-llama3-8b --from-literal=VLLM_API_KEY="$VLLM_API_KEY"
# Each new pod compiles again, unless you add --volume-claim imgkit-cache=CLAIM.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aiak-llama3-8b
  labels:
    app.kubernetes.io/name: aiak-llama3-8b
spec:
  replicas: 1
  strategy:
    type: Recreate
  progressDeadlineSeconds: 3600
  selector:
    matchLabels:
      app.kubernetes.io/name: aiak-llama3-8b
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: aiak-llama3-8b
        app.kubernetes.io/component: server
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      shareProcessNamespace: true
      schedulerName: volcano
      tolerations:
        - key: baidu.com/a800_80g_cgpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: server
          image: "docker.io/imgkit/aiak:FINGERPRINT"
          imagePullPolicy: Never
          command:
            - sh
          args:
            - "-c"
            - ": \"${VLLM_API_KEY:?other hosts can reach this server}\"; exec \"$@\""
            - key
            - sh
            - "-c"
            - "d=$$(mktemp -d) && printf %s \"$IMGKIT_GUARD\" >\"$d/imgkit_guard.py\" && export IMGKIT_GUARD_DIR=\"$d\" PYTHONPATH=\"$d${PYTHONPATH:+:$PYTHONPATH}\" && exec \"$@\""
            - guard
            - python3
            - "-m"
            - vllm.entrypoints.openai.api_server
            - "--model"
            - /mnt/model
            - "--served-model-name"
            - Meta-Llama-3-8B
            - "--middleware=imgkit_guard.Guard"
            - "--host"
            - "0.0.0.0"
            - "--port"
            - "8888"
            - "--tensor-parallel-size"
            - "1"
            - "--dtype"
            - float16
            - "--enable-prefix-caching"
            - "--gpu-memory-utilization"
            - "0.8"
          env:
            - name: VLLM_CACHE_ROOT
              value: /var/tmp/vllm
            - name: TRITON_CACHE_DIR
              value: /var/tmp/triton
            - name: TORCHINDUCTOR_CACHE_DIR
              value: /var/tmp/inductor
            - name: CUDA_CACHE_PATH
              value: /var/tmp/cuda
            - name: IMGKIT_GUARD
              value: "import hmac, os, starlette.responses\nkeys = [key for name in [\"VLLM_API_KEY\"] if (key := os.environb.get(name.encode()))]\nclass Guard:\n    def __init__(self, app): self.app = app\n    async def __call__(self, scope, receive, send):\n        sent, root = dict(scope.get(\"headers\", ())), scope.get(\"root_path\", \"\")\n        passes = not keys or scope[\"type\"] == \"lifespan\"\n        passes |= any(scope.get(\"path\") in (path, root + path) for path in [\"/health\", \"/metrics\"])\n        passes |= scope.get(\"method\") == \"OPTIONS\" and {b\"origin\", b\"access-control-request-method\"} <= set(sent)\n        passes |= any(hmac.compare_digest(sent.get(b\"authorization\", b\"\")[7:], key) for key in keys)\n        refusal = starlette.responses.JSONResponse({\"error\": \"Unauthorized\"}, 401)\n        await (self.app if passes else refusal)(scope, receive, send)"
            - name: VLLM_API_KEY
              valueFrom:
                secretKeyRef:
                  name: aiak-llama3-8b
                  key: VLLM_API_KEY
          resources:
            limits:
              baidu.com/a800_80g_cgpu: 1
          ports:
            - name: http
              containerPort: 8888
          startupProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 180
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
            runAsUser: 0
          volumeMounts:
            - name: weights
              mountPath: /mnt/model
              readOnly: true
            - name: imgkit-cache
              mountPath: /var/tmp
            - name: shm
              mountPath: /dev/shm
      volumes:
        - name: weights
          hostPath:
            path: "/srv/models/_bos/cce-ai-datasets+huggingface.co+meta-llama+Meta-Llama-3-8B"
            type: Directory
        - name: imgkit-cache
          emptyDir: {}
        - name: shm
          emptyDir:
            medium: Memory
            sizeLimit: "32Gi"
---
apiVersion: v1
kind: Service
metadata:
  name: aiak-llama3-8b
  labels:
    app.kubernetes.io/name: aiak-llama3-8b
spec:
  selector:
    app.kubernetes.io/name: aiak-llama3-8b
    app.kubernetes.io/component: server
  ports:
    - name: http
      port: 8888
      targetPort: http
