"""The flags that were given, as commands pick them over."""

from typing import Any

Flags = dict[str, Any]


def take(flags: Flags, *names: str) -> Flags:
    return {name: flags.pop(name) for name in names if name in flags}


def read(flags: Flags, *label_columns: str | None, **more: Any) -> Any:
    from bayesdiff.tables.reading import load_table

    how = take(flags, "sheet", "encoding", "decimal", "missing", "skip_rows", "keep_all_rows")
    return load_table(
        flags.pop("file"), text=[name for name in label_columns if name], **how, **more
    )


def unwrap_labels(flags: Flags) -> None:
    if len(flags.get("labels", ())) == 1:
        flags["labels"] = flags["labels"][0]
