"""`mettle apply`: the one command that writes to the user's source, and the way back."""

import hashlib
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import msgspec

from testmettle.model.errors import UserError
from testmettle.model.subjects import Subject
from testmettle.mutation.source import SourceFile, decode, with_subject
from testmettle.project.root import hidden_folder
from testmettle.project.writing import replace_file
from testmettle.results.mutants import Mutant

FORMAT = 1


class _Versioned(msgspec.Struct):
    format: int


class Applied(msgspec.Struct, frozen=True, kw_only=True):
    """Kept in `.mettle/applied/` for as long as the mutation stands in the file."""

    format: int = FORMAT
    id: str
    identification: str
    path: str
    line: int | None
    original: bytes
    mutated: bytes


@dataclass(frozen=True)
class _Target:
    path: Path
    file: SourceFile


def apply(root: Path, mutant: Mutant) -> Applied:
    for other in applied_mutations(root):
        if other.path == mutant.path:
            raise UserError(
                f"The mutation {other.id} is applied to {other.path} already.", "Run `mettle apply --revert` first."
            )
    if not mutant.is_placed:
        raise UserError("That mutation is from a session of Ruby's mutant.", "Only mettle's own can be applied.")
    target = _read(root, mutant.path)
    if has_changed(root, mutant):
        raise UserError(
            f"{mutant.path} has changed since the mutation was made, so it is left as it is.",
            f"`mettle run {mutant.id}` makes the mutation anew, if its code is still there.",
        )
    try:
        mutated = with_subject(target.file, _subject(mutant), mutant.source)
    except UnicodeError as error:
        raise UserError(
            f"The mutation cannot be saved in the encoding of {mutant.path}.", "Edit it by hand."
        ) from error
    record = Applied(
        id=mutant.id,
        identification=mutant.identification,
        path=mutant.path,
        line=mutant.line,
        original=target.file.raw,
        mutated=mutated,
    )
    # The way back is stored first.
    replace_file(hidden_folder(root, ".mettle", "applied") / _record_name(record), msgspec.json.encode(record))
    _write(target.path, mutated)
    return record


def revert(root: Path, record: Applied) -> None:
    target = _read(root, record.path)
    if target.file.raw != record.mutated:
        raise UserError(
            f"{record.path} has changed since the mutation {record.id} was applied, so it is left as it is.",
            f"Undo your own edits and revert again, or take the mutation out by hand: `mettle show {record.id}`.",
        )
    _write(target.path, record.original)
    (root / ".mettle" / "applied" / _record_name(record)).unlink(missing_ok=True)


def applied_mutations(root: Path) -> list[Applied]:
    """Find the mutations that still stand in their files: an editor or git may have taken one out."""
    found = []
    for path in sorted((root / ".mettle" / "applied").glob("*.json")):
        try:
            content = path.read_bytes()
            if (found_format := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
                raise UserError(f"{path} has format {found_format}, and this mettle reads {FORMAT}.", "Upgrade mettle.")
            record = msgspec.json.decode(content, type=Applied)
            now = (root / record.path).read_bytes()
        except FileNotFoundError:
            continue
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise UserError(f"Cannot read {path}: {error}.", "Check your source with git, then delete it.") from error
        if now == record.mutated or (now != record.original and _still_holds(now, record)):
            found.append(record)
    return found


def has_changed(root: Path, mutant: Mutant) -> bool:
    """Whether the mutation's file is not as its session read it. Without a journal, only its subject can be checked."""
    try:
        file = _read(root, mutant.path).file
    except UserError:
        return True
    subject = _subject(mutant)
    lines = file.text.split("\n")[subject.first_line - 1 : subject.last_line]
    return "\n".join(lines) != subject.source or mutant.file_digest not in (None, hashlib.sha256(file.raw).hexdigest())


def _still_holds(now: bytes, record: Applied) -> bool:
    """Tell whether a file that was edited since still has the lines that the mutation changed."""
    lines, before, after = (Counter(text.splitlines()) for text in (now, record.original, record.mutated))
    return all(lines[line] == after[line] for line in before | after if before[line] != after[line])


def _subject(mutant: Mutant) -> Subject:
    return Subject(mutant.path, "", "", mutant.subject.first_line or 1, mutant.subject.source, is_function=True)


def _read(root: Path, name: str) -> _Target:
    try:
        path = Path(os.path.realpath(root / name))
        if not path.is_relative_to(root.resolve()):
            raise UserError(f"{name} lies outside the project at {root}.", "Run mettle from the project that holds it.")
        return _Target(path, decode(name, "", path.read_bytes()))
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"Cannot read {name}: {error}.", "Restore the file, or run `mettle run` again.") from error


def _write(path: Path, content: bytes) -> None:
    """Replace a source file, with a later second: Python trusts bytecode whose source has the same size and second."""
    before = path.stat().st_mtime
    if not os.access(path, os.W_OK):
        raise UserError(f"{path} is read-only.", "Make it writable.")
    replace_file(path, content)
    if int(path.stat().st_mtime) <= int(before):
        os.utime(path, (int(before) + 1, int(before) + 1))


def _record_name(record: Applied) -> str:
    return hashlib.sha256(record.path.encode(errors="replace")).hexdigest()[:16] + ".json"
