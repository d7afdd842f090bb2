"""AWS Inferentia2 and Trainium, through the Neuron driver."""

from builder.errors import InputError
from builder.launch.targets.base import Attachment, Placement, Target
from builder.recipe.values import Mount

_COMPILE_CACHE = Mount("imgkit-neuron-cache", "/var/tmp/neuron-compile-cache")


def _attach(placement: Placement) -> Attachment:
    serve = placement.recipe.serve
    chips = sorted(placement.ids)
    if chips != list(range(chips[0], chips[-1] + 1)):
        raise InputError(
            f"Neuron chips must be contiguous, and {','.join(map(str, chips))} are not",
            fix=f"choose a range, such as --devices {chips[0]}-{chips[0] + len(chips) - 1}",
        )
    # vLLM's Neuron backend keeps each sequence in one block.
    context = serve.args.get("max-model-len") if serve.server == "vllm" else None
    return Attachment(
        devices=tuple(placement.device(f"/dev/neuron{chip}") for chip in chips),
        mounts=(_COMPILE_CACHE,),
        env={
            "NEURON_RT_NUM_CORES": str(serve.tensor_parallel),
            "NEURON_COMPILE_CACHE_URL": _COMPILE_CACHE.target,
        },
        server_args={"block-size": context} if isinstance(context, str) else {},
    )


NEURON = Target(
    defaults={
        "hardware": {"profile": "inf2.8xlarge"},
        "image": {"platform": "linux/amd64"},
    },
    attach=_attach,
    kubernetes_resource="aws.amazon.com/neuron",
)
