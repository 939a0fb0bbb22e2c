"""Log densities from BridgeStan's own C++ source, for users who have it."""

import os
import re
from pathlib import Path

from bayesdiff.core.errors import EngineError
from bayesdiff.engines.base import Program
from bayesdiff.engines.density import Density
from bayesdiff.engines.toolchain import built


def source_folder() -> Path | None:
    folder = os.environ.get("BRIDGESTAN")
    return Path(folder).resolve() if folder else None


def density(program: Program, data: str, folder: Path) -> Density:
    import bridgestan

    header = folder / "src" / "version.hpp"
    if not header.is_file():
        raise EngineError(f"BRIDGESTAN is {folder}, which is not BridgeStan's source; unset it.")
    version = ".".join(re.findall(r"#define BRIDGESTAN_[A-Z]+ (\d+)", header.read_text()))
    if version != bridgestan.__version__:
        raise EngineError(
            f"BRIDGESTAN holds version {version}, but the Python package is "
            f"{bridgestan.__version__}; get the matching source, or unset BRIDGESTAN."
        )
    options = {"make_args": ["STAN_THREADS=true"]}
    library = built(program, ("bridgestan", "compile_model"), options, f"{folder} {version}", ".so")
    try:
        return Density(bridgestan.StanModel(library, data, warn=False), propto=False)
    except OSError as error:
        raise EngineError(
            f"The compiled {program.name} cannot load: {error}. If it was built by a newer "
            "compiler than the system's, put that compiler's libstdc++ in LD_PRELOAD."
        ) from None
    except RuntimeError as error:
        raise EngineError(f"BridgeStan cannot build {program.name}: {error}") from None
