"""Where the `imgkit` command starts."""

import gc


def main() -> None:
    # Imports make many objects and no garbage, and searching them is a tenth of a quick command.
    gc.set_threshold(100_000)
    from builder.cli.main import main as command_line

    try:
        command_line()
    finally:
        gc.freeze()  # nor need they be searched on the way out


if __name__ == "__main__":
    main()
