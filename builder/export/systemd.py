"""A launch as a systemd service round `docker run`, and what Quadlet's units share with it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from builder.export.document import (
    Export,
    demanded_secrets,
    header,
    host_needs,
    host_warnings,
    is_local_image,
    log_note,
)
from builder.launch.docker_run import by_flag, run_options
from builder.plan.launch import GRACE_SECONDS, Launch, LaunchPlan

UnitSettings = list[tuple[str, str]]

_PLAIN = re.compile(r"[\w@+=:,./-]+", re.ASCII)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "%": "%%", "$": "$$"}


def write_systemd(launch: Launch, plan: LaunchPlan) -> Export:
    start = ("docker", "run", "--rm", "--init", "--name", plan.name)
    pull = [("--pull", "never")] if is_local_image(plan) else []
    options = run_options(replace(plan, restart=None))
    command = [start, *pull, *options, (plan.image,), *by_flag(plan.arguments)]
    folders = dict.fromkeys(each.folder for each in plan.all_weights)
    unit = [
        ("Wants", "network-online.target"),
        ("After", "network-online.target docker.service"),
        ("Requires", "docker.service"),
        *(("RequiresMountsFor", str(path)) for path in folders if is_plain(str(path))),
    ]
    service = [
        ("ExecStartPre", f"-docker rm {plan.name}"),
        ("ExecStart", command_line(command)),
        ("ExecStop", f"-docker stop -t {GRACE_SECONDS} {plan.name}"),
    ]
    usage = [
        f"Save it as /etc/systemd/system/{plan.name}.service, then:",
        f"  systemctl daemon-reload && systemctl enable --now {plan.name}",
        *log_note(plan),
    ]
    sections = {"Unit": unit, "Service": service, "Install": [("WantedBy", "multi-user.target")]}
    return write_unit(launch, plan, usage, sections)


def write_unit(
    launch: Launch, plan: LaunchPlan, usage: Sequence[str], own: Mapping[str, UnitSettings]
) -> Export:
    """A unit file: the settings for restarts and secrets, then the format's `own`."""
    secrets_file = f"/etc/imgkit/{plan.name.removeprefix('imgkit-')}.env"
    policy, _, retries = (plan.restart or _usual_policy(plan)).partition(":")
    # Without a limit, a server that cannot start would load its weights for ever.
    starts, seconds = (int(retries) + 1, "infinity") if int(retries or 0) else (5, "30min")
    shared = {
        "Unit": [
            ("Description", plan.name),
            ("StartLimitIntervalSec", seconds),
            ("StartLimitBurst", str(starts)),
        ],
        "Service": [
            ("Restart", "always" if policy == "unless-stopped" else policy),
            ("RestartSec", "5"),
            ("SuccessExitStatus", "143"),  # it ended on SIGTERM
            *_secrets(launch, plan, secrets_file),
        ],
    }
    sections = (
        "\n".join([f"[{name}]", *(f"{k}={v}" for k, v in (*shared.get(name, ()), *settings)), ""])
        for name, settings in own.items()
    )
    opening = header(launch, [*usage, *host_needs(launch, secrets_file)])
    return Export("\n".join([opening, *sections]), tuple(host_warnings(launch)))


def _usual_policy(plan: LaunchPlan) -> str:
    return "always" if plan.endpoint or plan.node else "no"


def _secrets(launch: Launch, plan: LaunchPlan, file: str) -> Iterator[tuple[str, str]]:
    if plan.secrets:
        yield "EnvironmentFile", f"-{file}"
    for name in demanded_secrets(launch):
        check = f": ${{{name}:?set it in {file}}}"
        yield "ExecStartPre", f"/bin/sh -c {unit_word(check)}"


def is_plain(text: str) -> bool:
    return _PLAIN.fullmatch(text) is not None


def unit_word(text: str) -> str:
    """`text` as one word of a command line, in which systemd expands nothing."""
    return text if is_plain(text) else '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\x{code:02x}" if code < 0x80 else f"\\U{code:08x}"


def command_line(groups: Iterable[Sequence[str]], word: Callable[[str], str] = unit_word) -> str:
    return " \\\n  ".join(" ".join(map(word, group)) for group in groups)
