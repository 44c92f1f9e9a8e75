"""`mettle report`."""

import click

from testmettle.cli.lookup import find_project, name_damage, open_review, session_id_option, standing_option
from testmettle.cli.output import json_option, say_json, tell, warn
from testmettle.model.wording import inert
from testmettle.report.mutation.formats import format_names
from testmettle.report.mutation.render import append_extras, render_report, save_report
from testmettle.results.store import load_review


@click.command("report")
@click.option(
    "--format",
    "name",
    type=click.Choice(["html", *format_names()], case_sensitive=False),
    default="html",
    show_default=True,
    help="`editor` has a line for each finding; `stryker` is its viewer's JSON; `mutant` is for Ruby's mutant.",
)
@click.option(
    "-o",
    "--output",
    metavar="PATH",
    help="A file, a folder, or `-`.  [default: mettle-report.html for html, else standard output]",
)
@session_id_option
@standing_option
@click.option("--base", metavar="ID", help="Show the change from this session: its id, its start, or its file.")
@json_option
def command(
    name: str, output: str | None, session_id: str | None, standing: bool, base: str | None, as_json: bool
) -> None:
    """Write a session as a page, or in a format that CI reads.

    After a run of ids, which by itself says little, the default is `--standing`.
    """
    root, settings = find_project()
    review = open_review(session_id, standing)
    if review.is_retry and session_id is None:
        review = open_review(None, is_standing=True)
    earlier = None if base is None else load_review(root, settings, base, name_damage)
    rendered = render_report(root, settings, name, review, earlier, warn)
    output = output or ("." if name == "html" else "-")
    path = None if output == "-" else save_report(root, settings, rendered, output, filter(None, (session_id, base)))
    append_extras(rendered)
    if as_json:
        where = {"path": str(path.absolute())} if path else {"path": None, "content": "".join(rendered.pieces)}
        say_json({"session_id": review.session_id, "format": name, **where})
    elif path:
        tell(f"Wrote {path}.")
    else:
        for piece in rendered.pieces:
            text = piece if rendered.has_commands else inert(piece)
            click.echo(text.encode(errors="backslashreplace"), nl=False)  # UTF-8, whatever the locale.
