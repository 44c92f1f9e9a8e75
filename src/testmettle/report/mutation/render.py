"""`mettle report`: a session in another format."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from testmettle.model.errors import UserError
from testmettle.project.saving import place_for, save
from testmettle.project.settings import Settings
from testmettle.report.mutation.formats import load_format
from testmettle.report.mutation.formats._report import Report
from testmettle.report.mutation.sources import current_source
from testmettle.results.files import results_path
from testmettle.results.review import Review


@dataclass(frozen=True)
class Rendered:
    pieces: Iterable[str]  # May be read only once.
    file_name: str
    appendices: dict[Path, str]
    has_commands: bool = False


def render_report(
    root: Path, settings: Settings, name: str, review: Review, base: Review | None, warn: Callable[[str], None]
) -> Rendered:
    if name == "html":  # It reads more than a session: earlier sessions, and the flake history.
        from testmettle.report.mutation.page.gather import page_of_session

        return Rendered([page_of_session(root, settings, review, base, warn)], "mettle-report.html", {})
    module = load_format(name)
    report = Report(review, base, _place_in_repository(root), partial(current_source, root))
    appends: dict[str, Callable[[Report], str]] = getattr(module, "APPENDS", {})
    text = module.render(report)
    return Rendered(
        [text] if isinstance(text, str) else text,
        getattr(module, "FILE_NAME", f"mettle-report.{name}").format(id=review.session_id),
        {Path(path): more(report) for key, more in appends.items() if (path := os.environ.get(key))},
        getattr(module, "HAS_COMMANDS", False),
    )


def save_report(root: Path, settings: Settings, rendered: Rendered, output: str, inputs: Iterable[str]) -> Path:
    path = place_for(output, rendered.file_name, inputs)
    if path.suffix == ".json" and os.path.realpath(path.parent) == os.path.realpath(results_path(root, settings)):
        raise UserError(
            f"{path.parent} is where mettle keeps its own sessions, which a report must not replace or join.",
            "Write it elsewhere. To leave that folder to Ruby's mutant, set `results-dir` in [tool.mettle].",
        )
    save(rendered.pieces, path)
    return path


def append_extras(rendered: Rendered) -> None:
    for path, text in rendered.appendices.items():
        try:
            with path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.write(f"\n{text}")
        except OSError as error:
            raise UserError(
                f"Cannot add to {path}: {error.strerror}.", "Mend or unset the environment variable that names it."
            ) from error


def _place_in_repository(root: Path) -> str:
    top = next((above for above in (root, *root.parents) if (above / ".git").exists()), root)
    return "" if top == root else f"{root.relative_to(top).as_posix()}/"
