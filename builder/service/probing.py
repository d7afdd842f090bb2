"""`imgkit test`: what a container or a URL tells the probes about its server."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from itertools import islice
from urllib.parse import urlsplit

from msgspec.structs import replace

from builder.client import http_transport
from builder.client.urls import api_root, is_url
from builder.common.errors import HostError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine import containers
from builder.plan.launch import RECIPE_LABEL
from builder.probes.expected import Expected
from builder.probes.report import ProbeReport
from builder.probes.runner import require_probes, run_probes
from builder.probes.session import Limits
from builder.probes.subject import Subject
from builder.recipe.questions import Question
from builder.service.instances import Instance, running_instance
from builder.service.reaching import is_reachable, server_of
from builder.service.record import current_recipe, recorded_adapters, recorded_expectations
from builder.workspace import Workspace

_LOG_LINES = 5000
_LONGEST_PROMPT_INSIDE = 16_384  # tokens; there, a request is one argument of a command


def probe_server(
    workspace: Workspace,
    reference: str,
    *,
    model: str | None = None,
    api_key: str | None = None,
    skip: Collection[str] = (),
    timeout: float = Limits().request_seconds,
    reporter: Reporter = SILENT,
) -> ProbeReport:
    """Ask a launch's server, or the one at a URL, what an application would."""
    if is_url(reference):
        subject = _subject_at(api_root(reference).removesuffix("/v1"), api_key)
    else:
        instance = running_instance(workspace, reference)
        subject = with_current_tests(workspace, instance, subject_of(workspace, instance, api_key))
    require_probes(skip, subject.expected.tests)
    subject = replace(subject, model=model or subject.model)
    with reporter.activity(f"Probing {reference}"):
        return run_probes(subject, Limits(request_seconds=timeout), skip)


def _subject_at(url: str, api_key: str | None) -> Subject:
    return Subject(
        transport=http_transport(url, api_key),
        with_key=partial(http_transport, url) if api_key else None,
        private=_private(url, api_key),
    )


def subject_of(workspace: Workspace, instance: Instance, api_key: str | None = None) -> Subject:
    server, container = server_of(workspace, instance, api_key), instance.container
    is_direct = is_reachable(workspace, instance)
    if not (is_direct or server.model):
        raise HostError(
            f"'{instance.name}' listens on {server.url}, which cannot be reached from here",
            fix="run `imgkit test` on the server's host, or start the server with --bind",
        )
    return Subject(
        transport=server.transport,
        with_key=server.with_key if server.api_key else None,
        is_open=instance.is_open,
        model=server.model,
        adapters=recorded_adapters(container),
        image=container.image,
        expected=recorded_expectations(container) or Expected(),
        private=(*_private(server.url, api_key), *instance.secrets),
        read_log=partial(_start_of_log, instance),
        longest_prompt=None if is_direct else _LONGEST_PROMPT_INSIDE,
    )


def _private(url: str, api_key: str | None) -> tuple[str, ...]:
    return tuple(filter(None, (api_key, urlsplit(url).hostname)))


def _start_of_log(instance: Instance) -> str:
    lines = [shlex.join(instance.container.command)]
    with suppress(WorkError):  # its log driver cannot be read
        lines += islice(containers.log_lines(instance.engine, instance.container.id), _LOG_LINES)
    return "\n".join(lines)


def with_current_tests(workspace: Workspace, instance: Instance, subject: Subject) -> Subject:
    tests = _current_tests(workspace, instance, subject.expected)
    return replace(subject, expected=replace(subject.expected, tests=tests))


def _current_tests(
    workspace: Workspace, instance: Instance, expected: Expected
) -> dict[str, Question]:
    """The tests that the recipe's file holds now. With no file, those that it held at the start."""
    name = instance.container.labels[RECIPE_LABEL]
    recipe = current_recipe(instance.container, workspace.environ)
    if not (recipe or expected.server) and name in workspace.project.recipe_names():
        recipe = workspace.recipe(name, parents=True)  # an export has no record of its file
    if recipe is None:
        return expected.tests
    return recipe.tests | {name: expected.tests[name] for name in expected.overridden_tests}
