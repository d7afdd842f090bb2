"""imgkit's own OpenAI server for PaddleNLP."""

from builder.launch.servers.base import Server, Serving, Start, flags, openai_flags


def _start(serving: Serving) -> Start:
    recipe = serving.recipe
    device = "cpu" if recipe.target == "cpu" else "gpu"
    program = (recipe.image.python, "/opt/imgkit/paddle_server")
    settings = flags({"device": device, **serving.args})
    return Start((*program, *openai_flags(serving), *settings, *serving.extra_args))


PADDLE = Server(start=_start, port=8000, health="/health", api_key_variable="IMGKIT_API_KEY")
