# Accelerators, their drivers and the host's processor.
version: 1
signatures:
  - kind: driver-too-old
    match:
      - forward compatibility was attempted on non supported HW
      - NVIDIA driver on your system is too old
      - CUDA driver version is insufficient for CUDA runtime version
      - "unsatisfied condition: cuda>="
      - PTX was compiled with an unsupported toolchain
      - unsupported display driver / cuda driver combination
    cause: The host's NVIDIA driver does not support the image's CUDA.
    fix: Upgrade the driver, or build on an older CUDA with `--base IMAGE`. `imgkit check` compares the two.

  - kind: driver-too-old
    match:
      - This runtime requires Neuron Driver version
    cause: The host's Neuron driver is older than the image's runtime.
    fix: Upgrade aws-neuronx-dkms on the host, or build on an older SDK with `--base IMAGE`.

  - kind: fabric-manager
    match:
      - text: system not yet initialized
        with: \b802\b|CUDA
    cause: These GPUs are joined by NVSwitch, and NVIDIA's fabric manager is not running.
    fix: Install the nvidia-fabricmanager of the driver's version on the host, and start its service.

  - kind: no-gpu-runtime
    match:
      - could not select device driver
      - Unknown runtime specified nvidia
      - "unknown or invalid runtime name: nvidia"
      - unresolvable CDI devices nvidia.com
      - failed to discover GPU vendor from CDI
      - text: nvidia-container-runtime
        with: executable file not found|exec.*no such file
    cause: The engine cannot hand GPUs to containers, because the NVIDIA Container Toolkit is missing or not set up.
    fix: Install nvidia-container-toolkit, run `sudo nvidia-ctk runtime configure --runtime=docker`, and restart Docker.

  - kind: no-gpu-runtime
    match:
      - "nvidia-container-cli: initialization error"
      - Found no NVIDIA driver on your system
      - text: "libcuda.so.1: cannot open shared object file"
        unless: WARNING|Could not load dynamic library
    cause: The container cannot reach an NVIDIA driver.
    fix: See that `nvidia-smi` works on the host and that the recipe's target is cuda. `imgkit check` tests the driver and the runtime.

  - kind: device-permission
    match:
      - No HIP GPUs are available
      - no ROCm-capable device is detected
      - hipErrorNoDevice
      - text: /dev/kfd
        with: Permission denied|Operation not permitted
      - text: /dev/dri/
        with: Permission denied|Operation not permitted
      - group, the default DRM access
    cause: The container's user cannot open /dev/kfd and /dev/dri, or they were not passed in.
    fix: Put the numbers that `stat -c %g /dev/kfd /dev/dri/renderD*` prints in container.groups; a group's name can mean another number in the image. `imgkit check` tests the devices.

  - kind: device-permission
    match:
      - "Failed to initialize NVML: Insufficient Permissions"
      - text: /dev/nvidia
        with: Permission denied|Operation not permitted
      - text: /dev/neuron
        with: Permission denied|Operation not permitted
    cause: The container's user may not open the accelerator's device nodes.
    fix: Put the number of the group that owns them (`stat -c %g DEVICE`) in container.groups.

  - kind: device-missing
    match:
      - text: error gathering device information
        with: custom device \W*(?P<device>/[^\s"\\]+)
    cause: The host has no {device}.
    fix: Load the accelerator's driver, or correct `--devices` or container.devices. `imgkit check` lists what it finds.

  - kind: device-missing
    match:
      - No neuron device available
      - Unable to determine Neuron Driver version
      - ROCk module is NOT loaded
      - "Unable to open /dev/kfd read-write: No such file"
      - No CUDA GPUs are available
      - larger than the number of available GPUs
    cause: The server sees fewer accelerators than it needs.
    fix: See what `imgkit check` finds, then choose devices with `--devices` or lower serve.tensor_parallel.

  - kind: device-missing
    role: symptom
    match:
      - Failed to infer device type
      - "error: invalid device ordinal"
    cause: The server did not find the accelerator that it was told to use.
    fix: See that the recipe's target matches this host, and that hardware.devices covers serve.tensor_parallel. `imgkit check` tests both.

  - kind: bf16-unsupported
    match:
      - Bfloat16 is only supported on GPUs with
      - Device does not support bfloat16
      - text: requires .target sm_80
        with: bf16
      - Your setup doesn't support bf16
      - text: The kernel with key (GPU
        with: bfloat16\) of kernel
    cause: The model is in bfloat16, which needs compute capability 8.0, and this card is older.
    fix: Use float16 with `--set serve.args.dtype=float16`.

  - kind: cpu-dtype
    match:
      - text: The kernel with key (CPU
        with: float16\) of kernel
      - text: not implemented for 'Half'
        with: cpu
    cause: This operation has no 16-bit kernel on a CPU.
    fix: Use `--set serve.args.dtype=float32`, which takes four bytes a parameter.

  - kind: gfx-arch-mismatch
    match:
      - "HIP error: invalid device function"
      - "HIP error: no kernel image is available"
      - hipErrorNoBinaryForGpu
      - hipErrorInvalidDeviceFunction
      - HSA_STATUS_ERROR_INVALID_ISA
      - text: TensileLibrary
        with: Cannot read|for GPU arch
    cause: The image's kernels were not built for this card's gfx target.
    fix: Use a base built for this card (`--base IMAGE`), and see that any HSA_OVERRIDE_GFX_VERSION in container.env is meant for it. `imgkit check` shows the card's target.

  - kind: gfx-arch-mismatch
    match:
      - text: unsupported target
        with: gfx9\w+
      - text: PassManager::run failed
        near: backends/amd/|gfx9\d\w
    cause: Triton cannot compile for this card's gfx target.
    fix: "On a K100, add `patch: triton-gfx906` to image.steps."

  - kind: cuda-arch-mismatch
    match:
      - text: no kernel image is available for execution
        unless: \bHIP\b
      - "CUDA error: invalid device function"
      - is not supported for the current GPU
    cause: The image's kernels, or the model's quantisation, do not cover this card's compute capability.
    fix: Use a base built for this card (`--base IMAGE`), or a model.source in a format that the card supports.

  - kind: dcu-env-missing
    match:
      - text: cannot open shared object file
        with: \blib(galaxyhip|hsa-runtime64|hsakmt|rocm_smi64|hydmi|amdhip64|amd_comgr|MIOpen|rccl|roctx64|(roc|hip)(blas|fft|rand|solver|sparse|rtc|nn))[\w.-]*\.so
        unless: WARNING|Could not load dynamic library
      - text: /opt/hyhal
        with: No such file|does not exist
    cause: DTK's or the driver's libraries are not on the library path. Only an interactive shell loads /opt/dtk/env.sh by itself.
    fix: "Use `target: dcu`, which loads DTK's environment and mounts /opt/hyhal, and see that the host has /opt/hyhal."

  - kind: neuron-cores-busy
    match:
      - NeuronCore(s) not available
      - Neuron Core(s) not available
      - cores busy, ret=
    cause: The NeuronCores asked for belong to another process, or were not passed to the container.
    fix: Find their owner with `neuron-ls` or `imgkit ps` and stop it, or pick free chips with `--devices`. A chip has two cores, and each serves one process.

  - kind: neuron-cores-busy
    role: symptom
    match:
      - Neuron Runtime could not be initialized
      - Neuron runtime cannot be initialized
    cause: Neuron's runtime did not start. Most often another process holds the cores.
    fix: Look for one with `neuron-ls` or `imgkit ps`. `imgkit check` tests the driver and the devices.

  - kind: neuron-tp-invalid
    match:
      - text: "KeyError: 'LOCAL_WORLD_SIZE'"
        unless_near: deepspeed|megatron|accelerate/
      - text: Unsupported topology
        with: NRT:|Neuron ?Cores
      - Neuron cores are not contiguous
      - tp_degree needs to be
    cause: Neuron cannot run this tensor parallel degree on these cores.
    fix: Set serve.tensor_parallel to a degree that `imgkit check` allows (2 and 8 suit Inf2 and Trn1), on chips that are next to each other.

  - kind: neuron-block-size
    match:
      - assert len(block_table) == 1
      - assert len(block_table)==1
    cause: This Neuron backend keeps a sequence in one block, and the block is shorter than the request.
    fix: Set serve.args.block-size equal to serve.args.max-model-len.

  - kind: neuron-block-size
    match:
      - text: "argument --block-size: invalid choice"
        with: "choice: '?\\d{3,}"
    cause: This vLLM refuses the large block size that Neuron needs.
    fix: Extend an inf2 recipe, whose patch lifts the limit, or leave out serve.args.block-size and `--set serve.args.device=neuron`.

  - kind: neuron-cached-failure
    role: symptom
    match:
      - Got a cached failed neff
    cause: An earlier compile failed, and Neuron's cache remembers the failure.
    fix: Compile again with `--set container.env.NEURON_CC_FLAGS=--retry_failed_compilation`.

  - kind: cpu-instruction-missing
    match:
      - text: Illegal instruction
        unless: illegal instruction was encountered|CUDA error|HIP error|HSA_STATUS
      - text: SIGILL
        with: signal|died|killed
      - 非法指令
      - Your machine doesn't support AVX
      - CPU does not support x86-64-v
      - instructions, but these aren't available on your machine
      - "non-zero code: 132"
      - "exit code: 132"
      - exit code 132
      - exited with code 132
    cause: A library in the image uses processor instructions, usually AVX, that this host lacks or emulates.
    fix: Install a build without them through image.steps, or use another host. On Arm, set image.platform to linux/arm64 and do not emulate x86.
