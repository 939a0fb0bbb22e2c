"""Compiling Stan programs once, into a cache that processes can share."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bayesdiff.core.errors import EngineError
from bayesdiff.core.files import cache_folder, replacing
from bayesdiff.engines.base import Program

# Run in a process of its own, because CmdStanPy changes the working directory as it compiles.
_BUILD = """
import importlib, json, sys
module, function, source, options = sys.argv[1:]
print(getattr(importlib.import_module(module), function)(source, **json.loads(options)))
"""


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder. If the block is interrupted, the processes at work in it are ended."""
    with tempfile.TemporaryDirectory(prefix="bayesdiff") as folder:
        try:
            yield Path(folder)
        except BaseException:
            _end_processes(Path(folder).name)
            raise


def _end_processes(marker: str) -> None:
    import psutil

    doomed = set()
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(marker in argument for argument in child.cmdline()):
                doomed |= {child, *child.children(recursive=True)}
    for process in doomed:
        with suppress(psutil.Error):
            process.terminate()  # unlike a kill, this lets make remove a half-built object
    psutil.wait_procs(doomed, timeout=1)


def built(
    program: Program, builder: tuple[str, str], options: dict[str, Any], toolchain: str, suffix: str
) -> Path:
    """The cached build of a program, made by the (module, function) `builder` if there is none."""
    import filelock

    flags = [os.environ.get(name) for name in ("CXX", "CXXFLAGS", "LDFLAGS")]
    identity = json.dumps([program.source, builder, options, toolchain, flags])
    cache = cache_folder()
    target = cache / f"model_{hashlib.sha256(identity.encode()).hexdigest()[:24]}{suffix}"
    if target.exists():
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        # One lock for all programs, as builds share object files in the toolchain's folder.
        with filelock.FileLock(cache / "build.lock"), private_folder() as folder:
            if not target.exists():
                print(f"bayesdiff: compiling {program.name}.stan, once.", file=sys.stderr)
                product = _build(program, builder, options, folder)
                with replacing(target) as draft:
                    shutil.copy(product, draft)
    except OSError as error:
        raise EngineError(
            f"Cannot use the cache {cache}: {error}. Set BAYESDIFF_CACHE to a writable folder."
        ) from None
    return target


def _build(
    program: Program, builder: tuple[str, str], options: dict[str, Any], folder: Path
) -> str:
    source = folder / "program.stan"
    source.write_text(program.source, encoding="utf-8")
    command = [sys.executable, "-P", "-c", _BUILD, *builder, str(source), json.dumps(options)]
    # Not subprocess.run, which on Ctrl-C would kill this child alone and orphan the compiler.
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace"
    )
    output, errors = process.communicate()
    if process.returncode:
        ending = "\n".join(errors.splitlines()[-25:])
        raise EngineError(
            f"{builder[0]} could not compile {program.name}.stan. Repair the toolchain, or use "
            f"engine='embedded'. The build ended with:\n{ending}"
        )
    return output.splitlines()[-1]
