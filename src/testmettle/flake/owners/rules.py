"""The rules of a CODEOWNERS file, as GitHub and GitLab apply them. Pure.

The `codeowners` library matches the patterns. It knows GitHub's rules, so GitLab's additions are applied here.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from codeowners import CodeOwners

_HEADING = re.compile(r"\^?\[(?P<name>[^\]]+)\](?:\[\d*\])?(?P<owners>\s.*)?")
_RULE = re.compile(r"(?P<pattern>(?:\\.|[^\s\\])+)(?P<owners>.*)")
_COMMENT = re.compile(r"\s#.*")


@dataclass(frozen=True)
class _Rule:
    line: CodeOwners
    is_exclusion: bool

    def matches(self, path: str) -> bool:
        return any(self.line.matching_lines(path))


class Rules:
    def __init__(self, text: str, is_gitlabs: bool) -> None:
        """A file that has sections is GitLab's in any case."""
        lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
        is_gitlabs = is_gitlabs or any(map(_HEADING.fullmatch, lines))
        self._sections: defaultdict[str, list[_Rule]] = defaultdict(list)
        section = default_owners = ""
        for line in lines:
            if heading := _HEADING.fullmatch(line):
                section, default_owners = heading["name"].strip().casefold(), heading["owners"] or ""
            elif rule := _RULE.fullmatch(line):
                with suppress(ValueError, IndexError, re.error):  # Both hosts pass over a line that they cannot read.
                    parsed = _gitlabs(rule, default_owners) if is_gitlabs else _githubs(rule)
                    self._sections[section].append(parsed)

    def owners_of(self, path: str) -> tuple[str, ...]:
        """Take the last rule that matches in each section, unless that section excludes the file."""
        owners: list[str] = []
        for rules in self._sections.values():
            matching = [rule for rule in rules if rule.matches(path)]
            if matching and not any(rule.is_exclusion for rule in matching):
                owners += (name for _, name in matching[-1].line.of(path))
        return tuple(dict.fromkeys(owners))


def _githubs(rule: re.Match[str]) -> _Rule:
    """On GitHub a bracket is only a character, and a comment may end a line."""
    pattern = re.sub(r"(?<!\\)\[", r"\\[", rule["pattern"])
    return _Rule(CodeOwners(f"{pattern} {_COMMENT.sub('', rule['owners'])}"), is_exclusion=False)


def _gitlabs(rule: re.Match[str], default_owners: str) -> _Rule:
    """On GitLab only a leading slash ties a pattern to the top of the repository."""
    pattern = rule["pattern"].removeprefix("!")
    anywhere = "" if pattern.startswith(("/", "**/")) else "**/"
    owners = rule["owners"] if "@" in rule["owners"] else default_owners
    return _Rule(CodeOwners(f"{anywhere}{pattern} {owners}"), is_exclusion=rule["pattern"].startswith("!"))
