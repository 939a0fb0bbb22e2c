"""The command line: flags and files in, the public API called, text or JSON out."""

import sys
import warnings
from collections.abc import Sequence

from bayesdiff.cli import batch_command, commands
from bayesdiff.cli.arguments import parser
from bayesdiff.core.console import spare_the_console
from bayesdiff.core.errors import EngineError, EvidenceError, InputError

FAILED_ROWS = 3
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit code.

    That is 0; 1 if the engine or the evidence fails; 2 for bad input; 3 if some rows of a batch
    fail; 130 on Ctrl-C.
    """
    spare_the_console()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _complain(message)
            arguments = parser().parse_args(argv)
            commands.run(arguments)
    except InputError as error:
        _complain(error)
        return 2
    except (EngineError, EvidenceError) as error:
        _complain(error)
        return 1
    except batch_command.FailedRows as error:
        _complain(error)
        return FAILED_ROWS
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _complain(message: object) -> None:
    print(f"bayesdiff: {message}", file=sys.stderr)
