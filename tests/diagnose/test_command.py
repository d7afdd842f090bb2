import gzip
import re
import subprocess

import click
import pytest

from builder.cli.main import cli
from tests.diagnose.samples import HEALTHY_START, OOM, every_fix


def test_it_prints_the_cause_its_line_and_a_fix_and_then_the_rest(imgkit):
    imgkit.write("my 日志.log", f"starting\n{OOM}\nDisk quota exceeded\n")
    lines = imgkit("diagnose", "my 日志.log").stdout.splitlines()
    assert lines[:2] == ["device-oom: The accelerator ran out of memory.", f"  line 2: {OOM}"]
    assert lines[2].startswith("  fix: Lower serve.context")
    assert lines[4:7] == ["Also in the log:", "", "disk-full: A disk is full."]


def test_json_from_standard_input(imgkit):
    [found] = imgkit.process("diagnose", "-", "--json", input=f"starting\n{OOM}").json()
    assert list(found) == ["kind", "line", "cause", "fix", "line_number"]
    assert (found["kind"], found["line"], found["line_number"]) == ("device-oom", OOM, 2)


def test_a_healthy_log_gives_nothing_and_says_so(imgkit):
    imgkit.write("a.log", "\n".join(HEALTHY_START))
    result = imgkit("diagnose", "a.log")
    assert result.stdout == ""
    assert "No known fault" in result.stderr
    assert imgkit("diagnose", "a.log", "--json").json() == []


def test_stalled_names_the_step(imgkit):
    imgkit.write("a.log", "Call compiler with cmd: neuronx-cc compile\n....")
    assert imgkit("diagnose", "a.log", "--stalled").stdout.startswith("start-slow:")


def test_the_projects_signatures_are_used(imgkit):
    imgkit.write("a.log", "lease lost")
    imgkit.write(
        "signatures/site.yaml",
        "{version: 1, signatures: [{kind: lease, match: [lease lost], cause: Gone., fix: Renew.}]}",
    )
    assert imgkit("diagnose", "a.log").stdout.startswith("lease: Gone.")


def test_a_file_wins_over_a_recipe_of_its_name(imgkit):
    imgkit.write("inf2-qwen7b", OOM)
    assert imgkit("diagnose", "inf2-qwen7b").stdout.startswith("device-oom")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.log", "no file or recipe named 'absent.log'"),
        ("inf2-qwen7", "did you mean 'inf2-qwen7b'?"),
        ("logs", "logs: cannot read it: Is a directory"),
        ("logs/bad.gz", "its gzip data is damaged"),
    ],
)
def test_a_bad_source_is_explained(imgkit, source, message):
    imgkit.write("logs/bad.gz", gzip.compress(b"log")[:10] + b"\xff" * 20)
    assert message in imgkit("diagnose", source, code=2).stderr


def test_fixes_name_real_commands_and_flags():
    context = click.Context(cli)
    fixes = " ".join(every_fix())
    quoted = set(re.findall(r"`(?:imgkit (\w+) ?)?(--[a-z-]+)?[^`]*`", fixes)) - {("", "")}
    assert len(quoted) > 10
    for name, flag in quoted:
        command = cli.get_command(context, name or "run")
        assert command, name
        assert flag in ["", *(option for param in command.params for option in param.opts)]


@pytest.mark.engine
def test_a_failed_run_explains_itself_and_can_be_diagnosed_later(imgkit, busybox):
    # A real shell reports a real signal.
    serve = {"server": "command", "command": ["sh", "-c", "sh -c 'kill -ILL $$'; exit 1"]}
    name = imgkit.recipe({"image": {"base": busybox}, "serve": serve})

    assert "cpu-instruction-missing" in imgkit("run", name, code=1).stderr
    [found] = imgkit("diagnose", name, "--json").json()
    assert found["kind"] == "cpu-instruction-missing"


@pytest.mark.engine
@pytest.mark.parametrize(
    ("flags", "command", "kind"),
    [
        (["--device", "/dev/absent0"], ["true"], "device-missing"),
        ([], ["absent"], "command-missing"),
        (
            ["--shm-size", "1m"],
            ["dd", "if=/dev/zero", "of=/dev/shm/a", "count=4096"],
            "shm-too-small",
        ),
        (
            ["--tmpfs", "/models:size=1m"],
            ["dd", "if=/dev/zero", "of=/models/a", "count=4096"],
            "disk-full",
        ),
    ],
)
def test_what_the_engine_really_prints(imgkit, busybox, flags, command, kind):
    run = ["docker", "run", "--rm", "--network", "none", "--name", imgkit.unique, *flags]
    imgkit.write("a.log", subprocess.run([*run, busybox, *command], capture_output=True).stderr)
    assert [found["kind"] for found in imgkit("diagnose", "a.log", "--json").json()] == [kind]


@pytest.mark.parametrize(
    "log",
    [
        "error: recipes/a.yaml:3: unknown key 'x'\n  fix: did you mean 'y'?",
        "error: 'a' differs from imgkit.lock\n  | pip six is 2\n  fix: imgkit lock a --update",
        "imgkit: error: bfloat16 needs compute capability 8.0; use --dtype float16",
    ],
)
def test_our_own_errors_are_not_called_unknown(imgkit, log):
    imgkit.write("a.log", log)
    said = imgkit("diagnose", "a.log").stderr
    assert "imgkit's own" in said and "known" not in said.replace("unknown key", "")


@pytest.mark.parametrize("prefix", ["", "#9 0.412 ", "  | "])
def test_code_that_a_patch_quotes_is_no_fault(imgkit, prefix):
    lines = ["error: patch p: a.py: the text to replace is not in the file", f"  >    12 | {OOM}"]
    imgkit.write("a.log", "\n".join(prefix + line for line in lines))
    result = imgkit("diagnose", "a.log", "--json")
    assert [each["kind"] for each in result.json()] == ["patch-conflict"]
    assert result.stderr == ""
