"""The `bayesdiff` command as a process of its own."""

import gc
import sys


def run() -> int:
    # Most of a short run goes on imports, whose objects the collector would sweep again and again,
    # and once more at exit, for nothing.
    gc.set_threshold(200_000)
    # Without xarray, which no command needs, arviz_stats loads only its array functions.
    sys.modules["xarray"] = None  # type: ignore[assignment]
    from bayesdiff.cli import main

    try:
        return main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    raise SystemExit(run())
