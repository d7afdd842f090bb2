"""What a launch asks of its devices, with each server's defaults filled in."""

import re

from msgspec import Struct

from builder.check.arguments import Arguments
from builder.check.quantization import Quantization, named
from builder.check.shape import ModelFacts, dtype_name
from builder.check.sizes import Split, dtype_bytes
from builder.launch.plan import Launch

GIB = 1024**3


class Workload(Struct, frozen=True, kw_only=True):
    target: str
    server: str
    engine: str  # what holds the model: vllm, vllm-neuron, paddle, deepspeed, transformers, command
    split: Split = Split()
    dtype: str | None = None
    quantization: Quantization | None = None
    context: int | None = None
    context_is_set: bool = False  # rather than taken from the model
    allows_long_context: bool = False
    sequences: int | None = None
    batched_tokens: int | None = None
    chunked_prefill: bool | None = None
    block_size: int | None = None
    cache_tokens: int | None = None  # where the user fixes the size of the KV cache
    eight_bit_cache: bool = False
    latent_cache: bool = False
    utilization: float = 1.0
    offloaded: int = 0  # bytes of each rank's weights that stay on the host
    swap: int = 0  # bytes of host memory for each rank
    architectures: tuple[str, ...] = ()  # that the image runs
    gfx_targets: tuple[str, ...] = ()  # that the image is built for
    gfx_override: str | None = None
    uses_ray: bool = False

    @property
    def width(self) -> int:
        return dtype_bytes(self.dtype)

    @property
    def kv_width(self) -> int:
        return 1 if self.eight_bit_cache else self.width

    def setting(self, name: str, value: object) -> str:
        """The flag that changes one of the server's arguments."""
        if self.server == "byzer" and name != "max-model-len":
            name = f"engine.{name.replace('-', '_')}"
        return f"--set serve.args.{name}={value}"


def read_workload(launch: Launch, args: Arguments, model: ModelFacts | None) -> Workload:
    recipe = launch.recipe
    env = {**recipe.image.env, **launch.plans[0].env}
    engine = _engine(recipe.serve.server, recipe.target, args)
    is_vllm = engine.startswith("vllm")
    pools_a_card = engine == "vllm" and recipe.target != "cpu"
    context = args.count("max-model-len")
    block_size, blocks = args.count("block-size"), args.count("num-gpu-blocks-override")
    quantization = model.quantization if model else None
    if quantization is None and args.word("quantization") not in ("", "none", "null", "false"):
        quantization = named(args.word("quantization"))
    return Workload(
        target=recipe.target,
        server=recipe.serve.server,
        engine=engine,
        split=_split(launch, engine),
        dtype=_dtype(engine, recipe.target, args, model),
        quantization=quantization,
        context=context or (model.context if model and is_vllm else None),
        context_is_set=context is not None,
        allows_long_context=_is_on(env.get("VLLM_ALLOW_LONG_MAX_MODEL_LEN")),
        sequences=args.count("max-num-seqs"),
        batched_tokens=args.count("max-num-batched-tokens"),
        chunked_prefill=args.switch("enable-chunked-prefill"),
        block_size=block_size,
        cache_tokens=blocks * block_size if blocks and block_size else None,
        eight_bit_cache="8" in args.word("kv-cache-dtype"),
        latent_cache=engine == "vllm" and not _is_on(env.get("VLLM_MLA_DISABLE")),
        utilization=args.amount("gpu-memory-utilization", 0.9, 0.001, 1) if pools_a_card else 1.0,
        offloaded=int(args.amount("cpu-offload-gb", 0) * GIB),
        swap=int(args.amount("swap-space", 4) * GIB) if is_vllm else 0,
        architectures=recipe.image.supports.architectures,
        gfx_targets=recipe.image.supports.gfx,
        gfx_override=_gfx(env.get("HSA_OVERRIDE_GFX_VERSION", "")),
        uses_ray=recipe.serve.server == "byzer"
        or args.word("distributed-executor-backend") == "ray",
    )


def _engine(server: str, target: str, args: Arguments) -> str:
    if server == "byzer":
        return args.word("backend").removeprefix("ray/")
    return "vllm-neuron" if (server, target) == ("vllm", "neuron") else server


def _split(launch: Launch, engine: str) -> Split:
    serve = launch.recipe.serve
    if launch.hardware is None:
        return Split()  # on a CPU, all ranks share the one memory
    if engine == "command":  # at best, it spreads the layers over all that it is given
        devices = len(launch.plans[0].device_ids)
        return Split(pipeline=devices * launch.hardware.profile.cores_per_device)
    if engine == "transformers":  # gives each card whole layers
        return Split(pipeline=serve.tensor_parallel)
    return Split(serve.tensor_parallel, serve.pipeline_parallel)


def _dtype(engine: str, target: str, args: Arguments, model: ModelFacts | None) -> str | None:
    if fixed := {"transformers": "bfloat16", "deepspeed": "float16"}.get(engine):
        return fixed  # Byzer sets these itself
    if args.word("dtype") not in ("", "auto"):
        return dtype_name(args.word("dtype"))
    if engine == "paddle":
        return "float32" if target == "cpu" else "float16"
    stored = model.dtype if model else None
    return "float16" if stored == "float32" and engine != "command" else stored


def _is_on(value: str | None) -> bool:
    return (value or "").strip().lower() in ("1", "true")


def _gfx(version: str) -> str | None:
    """9.2.6 is gfx926."""
    found = re.fullmatch(r"([0-9]{1,2})\.([0-9]{1,2})\.([0-9]{1,2})", version.strip())
    return f"gfx{int(found[1])}{int(found[2]):x}{int(found[3]):x}" if found else None
