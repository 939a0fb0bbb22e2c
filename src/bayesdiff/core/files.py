"""Writing files so that nothing of the user's is lost, even by a run that fails.

A file may be replaced only if it is exactly what bayesdiff last wrote there. CSV has no room for a
mark that would show this, so each output's digest is kept in the cache. Without it, we ask.
"""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from bayesdiff.core.errors import InputError


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("BAYESDIFF_CACHE") or platformdirs.user_cache_path("bayesdiff"))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _record(path: Path) -> Path:
    name = os.fsencode(os.path.normcase(path.resolve()))
    return cache_folder() / "outputs" / hashlib.sha256(name).hexdigest()


def is_untouched_output(path: Path) -> bool:
    try:
        recorded = _record(path).read_bytes()
        with path.open("rb") as file:
            return recorded == hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return False


def require_replaceable(path: Path, force: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"{str(path)!r} is a folder or a device; give the name of a file.")
    if not force and path.stat().st_size and not is_untouched_output(path):
        raise InputError(
            f"{str(path)!r} exists, and is not an untouched output of bayesdiff; name another "
            "file, or pass force=True (--force) to overwrite it."
        )


def write_output(path: Path, content: bytes, force: bool) -> None:
    with _writing(path):
        require_replaceable(path, force)
        with replacing(path) as draft:
            draft.write_bytes(content)
    _remember(path, content)


def write_together(folder: Path, files: Mapping[str, bytes], earlier: Sequence[Path]) -> None:
    """Put these files in the folder in place of the earlier ones: all of them, or none."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".bayesdiff-", dir=folder))
        with ExitStack() as undo:
            undo.callback(_tidy, staging, files)
            for name, content in files.items():
                (staging / name).write_bytes(content)
            moves = [(path, staging / f"earlier-{path.name}") for path in earlier]
            for source, target in moves + [(staging / name, folder / name) for name in files]:
                source.replace(target)
                undo.callback(target.replace, source)
            undo.pop_all()
    shutil.rmtree(staging, ignore_errors=True)
    for name, content in files.items():
        _remember(folder / name, content)


def _tidy(staging: Path, drafts: Iterable[str]) -> None:
    """Only the drafts go, so an earlier file that could not be put back is still there."""
    with suppress(OSError):
        for name in drafts:
            (staging / name).unlink(missing_ok=True)
        staging.rmdir()


def unused_beside(path: Path, tag: str) -> Path:
    """A name that no file has: table.TAG.csv, or else table.TAG-2.csv and so on."""
    tags = chain([tag], (f"{tag}-{number}" for number in count(2)))
    names = (path.with_name(f"{path.stem}.{each}{path.suffix}") for each in tags)
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {str(error.strerror).lower()}; close it if it is open, "
            "or choose another path."
        ) from None


def _remember(path: Path, content: bytes) -> None:
    with suppress(OSError):
        _record(path).parent.mkdir(parents=True, exist_ok=True)
        _record(path).write_bytes(hashlib.sha256(content).digest())
