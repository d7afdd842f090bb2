"""Byzer's OpenAI routes, with each request checked before a response begins."""

from __future__ import annotations

from functools import partial
from http import HTTPStatus
from typing import Any

from byzerllm.utils.client.entrypoints.openai import serve
from byzerllm.utils.client.entrypoints.openai.serving_chat import OpenAIServingChat
from byzerllm.utils.client.entrypoints.openai.serving_completion import OpenAIServingCompletion

from .client import Client
from .prompts import BadRequest, Prompts

COMPLETION_TOKENS = 16  # OpenAI's default for /v1/completions


def create_app(client: Client, prompts: Prompts, name: str, api_key: str) -> Any:
    # Byzer's default lets any web page call the server.
    settings = serve.ServerArgs(served_model_name=name, api_key=api_key, allowed_origins=[])
    app = serve.create_openai_compatible_app(
        client, settings, partial(Chat, prompts), partial(Completions, prompts)
    )
    if api_key:  # it guards only /v1
        routes = app.router.routes
        routes[:] = [each for each in routes if each.path.startswith(("/v1/", "/health"))]
    return app


class Chat(OpenAIServingChat):  # type: ignore[misc]
    def __init__(self, prompts: Prompts, **settings: Any) -> None:
        super().__init__(**settings)
        self.prompts = prompts

    async def create_chat_completion(self, body: Any, request: Any) -> Any:
        sent = await request.json()  # `body` lacks the newer name, and defaults to 16 tokens
        wanted = sent.get("max_completion_tokens")
        wanted = sent.get("max_tokens") if wanted is None else wanted
        try:
            prompt = self.prompts.render(body.messages)
        except BadRequest as error:
            return self.create_error_response(str(error))
        body.messages = [{"role": "user", "content": prompt}]
        return await _answer(self, super().create_chat_completion, body, request, prompt, wanted)


class Completions(OpenAIServingCompletion):  # type: ignore[misc]
    def __init__(self, prompts: Prompts, **settings: Any) -> None:
        super().__init__(**settings)
        self.prompts = prompts

    async def create_completion(self, body: Any, request: Any) -> Any:
        wanted = body.max_tokens if "max_tokens" in body.model_fields_set else COMPLETION_TOKENS
        return await _answer(self, super().create_completion, body, request, body.prompt, wanted)


async def _answer(
    route: Chat | Completions, create: Any, body: Any, request: Any, prompt: object, wanted: object
) -> Any:
    if body.model != route.server_model_name:
        message = f"there is no model {body.model!r}; this server has {route.server_model_name!r}"
        return route.create_error_response(message, "NotFoundError", HTTPStatus.NOT_FOUND)
    if body.n != 1 or body.prompt_template:
        return route.create_error_response("n and prompt_template are not supported")
    try:
        body.max_tokens = route.prompts.answer_length(prompt, wanted)
    except BadRequest as error:
        return route.create_error_response(str(error))
    response = await create(body, request)
    for choice in getattr(response, "choices", ()):  # Byzer leaves the reason empty
        cut_short = response.usage.completion_tokens >= body.max_tokens
        choice.finish_reason = "length" if cut_short else "stop"
    return response
