"""How large a table may be, so that a wrong file is refused before it fills the memory."""

from bayesdiff.core.errors import InputError

MAX_BYTES = 2 * 1024**3


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"it is over the limit of {MAX_BYTES / 1024**3:g} GiB, unpacked size included; "
            "save only the rows and columns that you need."
        )
