"""Results to standard output; progress, warnings and errors to standard error. Users' text is never markup."""

import json
import math
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from rarerank.errors import RareRankWarning

if TYPE_CHECKING:
    from rich.console import Console

CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_WIDTH = 100
_COLOURS = {"Error": "bold red", "Warning": "bold yellow"}
_spinner = ExitStack()


def visible(text: object) -> str:
    """With the characters that would steer a terminal spelt out."""
    return re.sub(CONTROLS, lambda match: ascii(match[0])[1:-1], str(text))


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    console.width = min(console.width, _WIDTH + 20) if console.is_terminal else 10_000  # a pipe gets whole lines
    return console


def say(message: str, kind: str = "") -> None:
    if kind == "Error":
        end_progress()
    if not sys.stderr.isatty():  # nothing is styled, so Rich need not load
        print(f"{kind}: " * bool(kind) + visible(message), file=sys.stderr, flush=True)
        return
    from rich.text import Text

    console = _console(stderr=True)
    if console.is_terminal:
        console.file.write("\r\x1b[K")  # over the spinner
    console.print(
        Text.assemble((f"{kind}: " if kind else "", _COLOURS.get(kind, "")), visible(message)), soft_wrap=True
    )


def show(text: str = "", style: str = "") -> None:
    console = _console()
    console.print(visible(text), style=style, width=_WIDTH if console.is_terminal else None)


def show_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """`left` lists the columns that hold words rather than figures."""
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    gap = 2 if len(headings) < 8 else 1
    table = Table(box=None, padding=(0, gap, 0, 0), pad_edge=False, header_style="dim", show_header=any(headings))
    for position, heading in enumerate(headings):
        table.add_column(Text(visible(heading)), justify="left" if position in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    show()
    show(title, "bold")
    _console().print(Padding(table, (0, 0, 0, 2), expand=False))


def show_json(value: Any) -> None:
    print(json.dumps(_finite(value), indent=2), flush=True)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Each of our warnings once, however many passes raise it. Those of libraries are not for users to act on."""
    seen = set()

    def show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if issubclass(category, RareRankWarning) and str(message) not in seen:
            seen.add(str(message))
            say(str(message), "Warning")

    with warnings.catch_warnings():
        warnings.simplefilter("always", RareRankWarning)
        warnings.showwarning = show_warning
        yield


@contextmanager
def progress(logged: bool = False) -> Iterator[Callable[[str], None]]:
    """Yield a function that names the current stage, as "stage" or "stage: detail".

    A terminal gets a spinner. Anything else gets a line for each new stage if `logged`, and otherwise nothing.
    """
    stages = set()

    def log(stage: str) -> None:
        if logged and (name := stage.partition(":")[0]) not in stages:
            stages.add(name)
            say(f"{name}...")

    with _spinner, _compiling_notice():
        yield _spin() if sys.stderr.isatty() else log


def end_progress() -> None:
    _spinner.close()


def _spin() -> Callable[[str], None]:
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    display = Progress(
        *columns, console=_console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    )
    task = _spinner.enter_context(display).add_task("Starting")
    return lambda stage: display.update(task, description=visible(stage))


@contextmanager
def _compiling_notice() -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, _: Any) -> None:
            if not self.given:
                self.given = True
                say("Compiling for this machine. It takes up to half a minute, and later runs skip it.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield
