"""WeasyPrint takes longer to import than most evaluations take. The command has a second process do it meanwhile."""

import marshal
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

    from evalspec.report.pdf.press import Job, Printed

_waiting: "list[Popen[bytes]]" = []


@contextmanager
def pdf_expected(formats: str | None) -> Iterator[None]:
    """If `--format` includes a PDF, keep a process ready to print it until the block ends."""
    with ExitStack() as stack:
        if (formats is None or "pdf" in formats.lower()) and "weasyprint" not in sys.modules:
            with suppress(OSError):
                _waiting.append(stack.enter_context(_press()))
                stack.callback(_waiting.clear)
        yield


@contextmanager
def _press() -> "Iterator[Popen[bytes]]":
    from subprocess import DEVNULL, PIPE, Popen
    from tempfile import TemporaryDirectory

    command = [sys.executable, "-P", str(Path(__file__).with_name("press.py"))]  # -P: our html.py is not Python's
    with TemporaryDirectory(prefix="evalspec-") as folder:  # for what WeasyPrint leaves behind
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": folder}
        if os.name == "posix":  # or, for each name that Pango has on other systems, ctypes runs gcc and ld to find it
            environment["PATH"] = os.devnull
        with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment) as process:
            try:
                yield process
            finally:
                process.kill()


def printed_elsewhere(job: "Job") -> "Printed | None":
    """None if no process waits or if it fails. The caller then prints the job itself, and sees any error."""
    if not _waiting:
        return None
    process = _waiting.pop()
    answer, _ = process.communicate(marshal.dumps(job))
    return None if process.returncode else marshal.loads(answer)
