# Running out of something: shared memory, device memory, host memory or disk.
version: 1
signatures:
  - kind: shm-too-small
    match:
      - text: shared memory segment
        with: Error while creating
        source: github.com/MiniMax-AI/MiniMax-01/issues/42
      - text: failed to extend /dev/shm
        unless: retrying
        source: nvidia-nccl-cu12 2.18.1, libnccl.so.2
      - text: insufficient shared memory
        source: paddlepaddle 3.0.0, libpaddle.so
      - text: exceeds /dev/shm size
        source: ray 2.47.1, _private/services.py
      - text: No space left on device
        with: /dev/shm|/psm_|</torch_|shared.memory
        source: nvidia-nccl-cu12 2.27.3, libnccl.so.2
      - text: No space left on device
        unless: ': ''/|write /'
        near: shared_memory\.py|multiprocessing/(synchronize|heap)\.py|SemLock|shm_open|NCCL WARN.*(fallocate|shm)
        source: glibc 2.36, libc.so.6
      - text: posix_fallocate failed
        with: NCCL
        source: github.com/NVIDIA/nccl/issues/525
      - text: Insufficient space in
        with: /dev/shm|shm-size
        source: vllm 0.35.0, distributed/device_communicators/shm_broadcast.py
      - text: unable to allocate shared memory(shm)
        source: torch 2.13.0, libtorch_cpu.so
      - text: No space left on device
        unless: ': ''/|write /'
        near: 'shm_broadcast\.py|shmutils\.cc|shm\.(cc|h):'
        source: NCCL 2.18.1-1, src/misc/shmutils.cc
      - text: failed to create shared memory file
        source: NCCL 2.27.3-1, src/misc/shmutils.cc
    cause: The container's /dev/shm is too small for its workers to share memory.
    fix: >-
      Give it more with `--set container.shm_size=16g`, or use the host's with `--set
      container.ipc=host`.
    better_fixes:
      - fix: >-
          It has {shm_size}. Give it more with `--set container.shm_size={more_shm}`, or use the
          host's with `--set container.ipc=host`.

  - kind: shm-too-small
    role: symptom
    match:
      - text: Bus error
        with: core dumped|Fatal Python error|signal|Bus error\s*$
        unless: PCIe
        source: bash 5.2
      - text: SIGBUS
        with: signal|died|killed
        source: CPython 3.11, subprocess and signal
      - text: signaled to shutdown with signal 7
        source: text-generation-inference db931fcf, launcher/src/main.rs
      - text: Error while attaching to shared memory segment
        source: NCCL 2.12.12-1 to 2.27.3-1, src/misc/shmutils.cc
      - text: 总线错误
        source: glibc 2.36, zh_CN/libc.mo
      - text: exited with code 135
        source: imgkit, builder/service/instances.py
    cause: >-
      A process could not use its shared memory, which in a container usually means that /dev/shm
      filled up.
    fix: >-
      Give it more with `--set container.shm_size=16g`, or use the host's with `--set
      container.ipc=host`.
    better_fixes:
      - fix: >-
          It has {shm_size}. Give it more with `--set container.shm_size={more_shm}`, or use the
          host's with `--set container.ipc=host`.

  - kind: device-oom
    match:
      - text: CUDA out of memory
        source: github.com/vllm-project/vllm/issues/8903
      - text: hipErrorOutOfMemory
        source: ROCm clr f9f995c6d, hipamd/src/hip_error.cpp
      - text: CUBLAS_STATUS_ALLOC_FAILED
        source: torch 2.13.0, hipify/cuda_to_hip_mappings.py
      - text: Out of memory error on
        with: error on (GPU|DCU|XPU)
        source: paddlepaddle 3.0.0, its shared libraries
      - text: out of memory
        with: \b(cuda|hip|rocm|musa|xpu|npu|gpu|dcu|cumem|cublas|cudnn|nccl)\w*\W+(\w+\W+){0,4}out of memory|out of memory.{0,40}cumem_allocator
        unless: \b(if|avoid|prevent|may|might|could)\b.{0,60}out of memory|pinned memory|cudaHostAlloc|cudaMallocHost|Killed process
        source: CUDA runtime 12.8, libcudart.so.12; ROCm clr f9f995c6d, hipamd/src/hip_error.cpp
      - text: 'cudaMalloc failed: out of memory'
        source: github.com/ollama/ollama/issues/8447
      - text: cudaErrorMemoryAllocation
        source: CUDA runtime 12.8, libcudart.so.12
      - text: CUDA_ERROR_OUT_OF_MEMORY
        source: torch 2.13.0, hipify/cuda_to_hip_mappings.py
      - text: ErrorOutOfDeviceMemory
        unless: pinned
        source: github.com/ollama/ollama/issues/6288
      - text: unable to allocate
        with: allocate (CUDA|ROCm|Vulkan|SYCL|CANN|MUSA|Metal|MTL)\d* buffer
        source: llama.cpp b9222, libllama.so.0.0.1
      - text: failed to allocate
        with: allocate (CUDA|ROCm|Vulkan|SYCL|CANN|MUSA|Metal|MTL)\d* buffer
        source: llama.cpp b9222, libggml-base.so.0.12.0
      - text: NPU out of memory
        source: torch_npu 2.7.1, libtorch_npu.so
      - text: Not enough memory to handle
        with: tokens
        source: text-generation-inference db931fcf, models/flash_causal_lm.py
      - text: Failed to CUDA
        with: Failed to CUDA [mc]alloc
        source: NCCL 2.18.1-1 to 2.27.3-1, src/include/alloc.h
      - text: 'torch.OutOfMemoryError:'
        unless: 'Error: (CUDA|HIP|NPU)\b'
        source: github.com/Wan-Video/Wan2.1/issues/25
    cause: The accelerator ran out of memory.
    fix: >-
      Lower serve.context, or split the model with a higher serve.tensor_parallel. `imgkit check`
      says what fits.
    better_fixes:
      - when: neuron
        fix: >-
          Split the model over more cores with serve.tensor_parallel, or lower serve.context and
          serve.args.max-num-seqs, which set the size of the compiled cache.
      - when: vllm
        while_serving: true
        cause: &under_load >-
          The server started, and then its requests needed more device memory than was left beside
          the weights and the KV cache.
        fix: >-
          Leave more room with a lower serve.args.gpu-memory-utilization (try 0.85), or take smaller
          steps with a lower serve.args.max-num-batched-tokens or serve.args.max-num-seqs.
      - when: sglang
        while_serving: true
        cause: *under_load
        fix: >-
          Leave more room with a lower serve.args.mem-fraction-static (try 0.75), or take smaller
          steps with a lower serve.args.chunked-prefill-size or serve.args.max-running-requests.
      - when: llamacpp
        while_serving: true
        cause: *under_load
        fix: >-
          Take smaller steps with a lower serve.args.ubatch-size, or leave more room with a lower
          serve.context or serve.args.n-gpu-layers.
      - while_serving: true
        cause: *under_load
        fix: >-
          Leave more room, or take smaller steps. In serve.args, lower gpu-memory-utilization or
          max-num-batched-tokens for vLLM, and mem-fraction-static or chunked-prefill-size for SGLang.
      - when: llamacpp
        fix: >-
          Shorten the context with `--set {context_key}={half_context}`, or keep some layers on the
          CPU with a lower serve.args.n-gpu-layers.
      - when: llamacpp
        fix: >-
          Lower serve.context, or keep some layers on the CPU with a lower serve.args.n-gpu-layers.
      - when: sglang
        fix: >-
          Leave more memory outside the cache with a lower serve.args.mem-fraction-static (try
          0.75), or split the model with a higher serve.tensor_parallel.
      - when: vllm
        fix: >-
          Run fewer requests at once with `--set serve.args.max-num-seqs=16`, shorten the context
          with `--set {context_key}={half_context}`, or raise serve.tensor_parallel.
      - when: vllm
        fix: >-
          Run fewer requests at once with `--set serve.args.max-num-seqs=16`, lower serve.context,
          or raise serve.tensor_parallel. `imgkit check` says what fits.

  - kind: ray-oom-kill
    match:
      - text: killed due to memory pressure
        unless: \b0 Workers \(tasks
        source: ray 2.47.1, raylet
      - text: killed due to the node running low on memory
        source: ray 2.47.1, raylet
      - text: ray.exceptions.OutOfMemoryError
        source: ray 2.47.1, raylet
      - text: RayOutOfMemoryError
        source: ray 2.47.1, _private/memory_monitor.py
      - text: memory usage threshold
        with: exceeds the memory usage threshold
        source: ray 2.47.1, raylet
      - text: of the memory on node
        with: More than \d+% of the memory
        source: ray 2.47.1, _private/memory_monitor.py
    cause: Ray killed a worker because host memory, not device memory, was nearly full.
    fix: >-
      Use a host with more memory or a lower serve.tensor_parallel. If the peak only lasts while
      loading, `--set container.env.RAY_memory_monitor_refresh_ms=0` turns Ray's monitor off.

  - kind: host-oom
    match:
      - text: 'DefaultCPUAllocator: can''t allocate memory'
        source: torch 2.13.0, libc10.so
      - text: 'DefaultCPUAllocator: not enough memory'
        source: github.com/huggingface/diffusers/issues/787
      - text: Cannot allocate memory
        with: Errno 12|unable to mmap|os error 12
        source: glibc 2.36, libc.so.6
      - text: 'out of memory: Killed process'
        source: aws-neuron-sdk 81ce03ae, archive/nxd-training/training-troubleshooting.rst
      - text: OOMKilled
        unless: OOMKilled\W*false
        source: containerd 301026e58, internal/cri/server/helpers.go
      - text: Fail to alloc memory of
        source: paddlepaddle 3.0.0, libpaddle.so
      - text: Killed signal terminated program
        source: GCC 12.2
      - text: unable to allocate
        with: allocate (CPU\w*|\w+_Host) buffer
        source: llama.cpp b9222, libllama.so.0.0.1
      - text: failed to allocate
        with: allocate (CPU\w*) buffer
        source: llama.cpp b9222, libggml-base.so.0.12.0
      - text: (attempted to allocate
        source: llama.cpp b9222, libggml-base.so.0.12.0
      - text: Not enough host memory
        source: sglang 0.4.6.post5 to 1.0.1, srt/disaggregation/decode_kvcache_offload_manager.py
      - text: Unable to allocate
        with: 'MemoryError: Unable to allocate'
        source: numpy 2.3.5, _core/_exceptions.py
      - text: Cannot allocate memory
        with: mmap failed|fork
        source: glibc 2.36, libc.so.6
    cause: The host, or the container's share of it, ran out of memory.
    fix: >-
      Free memory or use a larger host. Each worker may load its own copy of the weights, so a lower
      serve.tensor_parallel can help.
    better_fixes:
      - fix: >-
          The recipe limits the container to {memory_limit}. Raise that with `--set
          container.memory={more_memory}`, or lift it with `--set container.memory=null`.

  - kind: host-oom
    role: symptom
    match:
      - text: Killed
        with: (?-i:(^|\s)Killed\s*$|\d+ Killed\s)
        source: github.com/aws-neuron/nki-samples/issues/87
      - text: MemoryError
        with: (^|\s)MemoryError\b
        source: CPython 3.11
      - text: std::bad_alloc
        source: aws-neuron-sdk 81ce03ae, release-notes/archive/tensorflow/tensorflow-neuron/tensorflow-neuron-v2.rst
      - text: 已杀死
        source: glibc 2.36, zh_CN/libc.mo
      - text: 'non-zero code: 137'
        source: Docker 20.10, dockerd
      - text: 'exit code: 137'
        source: Docker 20.10, dockerd
      - text: exit code 137
        source: imgkit, builder/build/images.py
      - text: exited with code 137
        source: imgkit, builder/service/instances.py
      - text: SIGKILL
        with: (terminated with signal|Signal 9 \(|died with <Signals\.) ?SIGKILL
        source: torch 2.4.0, multiprocessing/spawn.py
      - text: 'exit code: -9'
        with: 'exit code: -9\b'
        source: sglang 1.0.1, srt/entrypoints/engine.py
      - text: exitcode
        with: 'exitcode\s*: -9\b'
        source: torch 2.4.0, distributed/elastic/multiprocessing/errors
      - text: 'signal: killed'
        source: Docker 20.10, dockerd
      - text: Exited (137)
        source: Docker 20.10, dockerd
      - text: Failed core proc(s)
        with: ': -9\}'
        source: vllm 0.11.0 to 0.35.0, v1/engine/utils.py
      - text: signaled to shutdown with signal 9
        source: text-generation-inference db931fcf, launcher/src/main.rs
    cause: >-
      A process was killed or was refused memory. Unless someone stopped it, the host or the
      container's share of it was full.
    fix: >-
      Confirm it with `dmesg | grep -i oom`, then free memory or use a larger host. `imgkit check`
      estimates the need.
    better_fixes:
      - fix: >-
          The recipe limits the container to {memory_limit}. Raise that with `--set
          container.memory={more_memory}`, or lift it with `--set container.memory=null`.

  - kind: disk-full
    match:
      - text: No space left on device
        with: register layer|tar file|/var/lib/(docker|containerd)|ApplyLayer|failed to extract
        source: github.com/NVIDIA/nvidia-docker/issues/792
      - text: No space left on device
        with: containers/storage|writing blob|storing blob|unpacking failed|/var/tmp/(container|storage|buildah)|failed to (copy|solve)
        source: Podman c6580b4a52, its image library
    cause: The disk that holds the engine's images is full.
    fix: >-
      Free or add space under the folder that `docker info -f '{{.DockerRootDir}}'` prints. A
      vendor's base can need 100 GB.
    better_fixes:
      - when: podman
        fix: >-
          Free or add space under the folder that `podman info -f '{{.Store.GraphRoot}}'` prints,
          and under /var/tmp. A vendor's base can need 100 GB.

  - kind: disk-full
    match:
      - text: No space left on device
        unless: inotify
        source: glibc 2.36, libc.so.6
      - text: Disk quota exceeded
        source: glibc 2.36, libc.so.6
      - text: There is not enough space on the disk
        source: github.com/thewh1teagle/vibe/issues/1168
      - text: 设备上没有空间
        unless: /dev/shm
        source: glibc 2.36, zh_CN/libc.mo
      - text: You don't have enough free space in
        source: apt 2.6, libapt-private.so.0.0
      - text: ray.exceptions.OutOfDiskError
        source: ray 2.47.1, exceptions.py
    cause: A disk is full.
    fix: >-
      Find it with `df -h`. For weights, point models_dir in imgkit.yaml at a larger disk and run
      `imgkit fetch` again; what is complete is kept.

  - kind: disk-full
    role: warning
    match:
      - text: Not enough free disk space to download
        source: huggingface_hub 0.19.4 to 2.8.0, file_download.py
    cause: A download was larger than the free disk space.
    fix: >-
      Point models_dir in imgkit.yaml at a larger disk and run `imgkit fetch` again; what is
      complete is kept.
