"""The list of commands. Nothing heavy is imported here, so that --help is quick."""

from typing import Annotated

import typer

import rarerank
from rarerank.cli.commands import compare, evaluate, export, fit, inspect, predict

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help starts in half the time
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"rarerank {rarerank.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find the rare cases in a table by ranking them above the common ones."""


for command in (fit.fit, predict.predict, evaluate.evaluate, inspect.inspect, compare.compare, export.export):
    app.command()(command)
