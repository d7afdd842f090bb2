"""Gives commands to a server's real parser. Usage: parse_commands.py vllm|sglang < COMMANDS.json

Each command runs as printed, wrappers and all, with a program on PATH that only reports its words.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock


def vllm_parser():
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.entrypoints.common.cli_args import validate_api_server_args
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    top, serve = FlexibleArgumentParser(), ServeSubcommand()
    parser = serve.subparser_init(top.add_subparsers(dest="subparser"))

    def parse(words):
        settings = top.parse_args(words)
        serve.validate(settings)
        # As the engine does later, before it looks the parsers up.
        settings.structured_outputs_config.reasoning_parser = settings.reasoning_parser
        validate_api_server_args(settings)
        return settings

    return parser, parse


def sglang_parser():
    import torchvision  # noqa: F401 - it must not see the imitation of Triton
    from sglang._platform_stubs import install_platform_stubs

    # SGLang imports Triton everywhere, and carries an imitation of it for Macs.
    with (
        mock.patch("sys.platform", "darwin"),
        mock.patch("platform.machine", return_value="arm64"),
        mock.patch("torch.backends.mps.is_available", return_value=True),
    ):
        install_platform_stubs()
    from sglang.srt.server_args import ServerArgs
    from sglang.srt.utils.server_args_config_parser import ConfigArgumentMerger

    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)

    def parse(words):
        assert words[0] == "serve"
        return parser.parse_args(ConfigArgumentMerger(parser).merge_config_with_args(words[1:]))

    return parser, parse


def outcome(parse, command):
    words = subprocess.check_output(command, text=True).split("\0")[:-1]
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.suppress(SystemExit):
        try:
            return vars(parse(words))
        except KeyError as error:
            return {"refused": str(error)}
    return {"refused": said.getvalue().splitlines()[-1]}


def main(server):
    program = Path(tempfile.mkdtemp(), server)
    program.write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    program.chmod(0o755)
    os.environ["PATH"] = f"{program.parent}:{os.environ['PATH']}"
    parser, parse = {"vllm": vllm_parser, "sglang": sglang_parser}[server]()
    outcomes = {name: outcome(parse, command) for name, command in json.load(sys.stdin).items()}
    flags = [flag for action in parser._actions for flag in action.option_strings]
    choices = {
        flag: list(action.choices)
        for action in parser._actions
        for flag in action.option_strings
        if action.choices
    }
    print(json.dumps({"flags": flags, "choices": choices, "outcomes": outcomes}, default=str))


if __name__ == "__main__":
    main(sys.argv[1])
