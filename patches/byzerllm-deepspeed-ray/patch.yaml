version: 1
why: >-
  Byzer-LLM's DeepSpeed backend imports a constant that the Ray it pins no longer has.
  Its workers all run on one node, so they can meet on loopback.
package: byzerllm
versions: "==0.1.223"
edits:
  - file: auto/backend_ds.py
    replace: from ray.train.constants import DEFAULT_NCCL_SOCKET_IFNAME
    with: DEFAULT_NCCL_SOCKET_IFNAME = "lo"
