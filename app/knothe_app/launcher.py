"""The `knothe` command."""

import argparse
from collections.abc import Sequence
from pathlib import Path

WILDCARD = "0.0.0.0"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("knothe", description="Serve the Knothe dashboard.")
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="samples to open; every visitor sees them"
    )
    parser.add_argument(
        "--port", type=int, default=5006, metavar="N", help="default 5006; 0 picks a free one"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="H",
        help=f"default 127.0.0.1, this machine only; {WILDCARD} for a class",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument(
        "--processes", type=int, default=1, metavar="N", help="server processes (not on Windows)"
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if not 0 <= options.port < 2**16 or not 1 <= options.processes <= 64:
        parser.error("--port takes 0 to 65535, and --processes 1 to 64")
    from knothe_app.server import serve  # slow to import, which --help need not wait for

    try:
        serve(options.file, options.host, options.port, options.processes, browser=not options.no_browser)
    except (OSError, ValueError) as error:
        parser.exit(1, f"knothe: {error}\n")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
