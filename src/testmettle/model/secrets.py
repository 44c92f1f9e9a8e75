"""Knows what a secret is, and masks it in text before that is stored or printed. Pure."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

MASK = "***"

# In a variable's name, with `_` between its words. The first sort counts anywhere, and the second only at the end:
# `PASS_RATE`, `KEY_BINDINGS` and `SSH_AUTH_SOCK` are no secrets.
_SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)_?KEYS?)\d*(_|$)"
    r"|((^|_)(KEY|PASS|AUTH|AUTHORIZATION|COOKIE|JWT|PAT|SALT)|_PWD|_PW|WEBHOOK(_URL)?)(_?\d+)?$"
)
# These say where a secret is or what it is like, or they are keys of another kind.
_HARMLESS_NAME = re.compile(
    r"_(FILE|PATH|DIR|NAME|USER|USERNAME|TYPE|TTL|LENGTH|EXPIRY|LIFETIME|HOST|ENDPOINT|BACKEND|HELPER|PROVIDER)$"
    r"|(TOKEN|PASSWORD|SECRETS?|CREDENTIALS?)_(\w+_)?UR[LI]$"
    r"|(^|_)(PUBLIC|CACHE|SORT|PRIMARY|FOREIGN|PARTITION|PROJECT)_KEY$"
)
# What people write where a value must be given and does not matter. Code and its tests use the same words.
_STAND_INS = frozenset(
    {"a", "access", "admin", "api", "auth", "bar", "change", "changeme", "ci", "client", "db", "default", "demo"}
    | {"dev", "development", "disabled", "django", "dummy", "enabled", "example", "fake", "false", "foo", "foobar"}
    | {"for", "guest", "insecure", "key", "local", "localhost", "mariadb", "me", "mock", "mongo", "my", "mysql"}
    | {"no", "none", "not", "null", "optional", "pass", "password", "placeholder", "postgres", "postgresql"}
    | {"production", "rabbitmq", "real", "redis", "required", "root", "secret", "test", "testing", "tests", "token"}
    | {"true", "undefined", "unused", "user", "value", "yes"}
)
_WORDS = re.compile(r"[\W_]*(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:[\W_]+|$))*")  # No digit, and no change of case in a word.
_NUMBER = re.compile(r"[\d\W_]+")
_PATH = re.compile(r"(~|\.{0,2}|[A-Z]:)[/\\]([\w./\\ -]*\.\w{1,5}|[a-z\d_./\\ -]+)")

_PARAMETER = r"(?:password|passwd|pwd|token|secret|api_?key|account_?key|signature|\bsig)="
# In a variable a password may hold any character, whereas in a text the URL's end must be guessed.
_IN_VALUE = (
    re.compile(r"://[^/:\s]*:([^/\s]+)@"),
    re.compile(r"://[^/:\s]*:(?!\d+[/,?])((?:(?!://)\S)+)@"),
    re.compile(r"://([^/:@\s]{16,})@"),
    re.compile(rf"{_PARAMETER}([^&;#\s]+)", re.IGNORECASE),
)
_USER_INFO = re.compile(
    r"""://(?:[^\s/:@'"]*:(?P<password>[^\s/?#'"<>]+(?=@)|(?!\d)[^\s/?#'"<>@]+?(?=\.\.\.))"""
    r"|(?P<token>(?=[\w-]*\d)[\w-]{20,})@)"
)
_QUERY = re.compile(rf"""[?&][\w-]{{0,30}}?{_PARAMETER}(?P<value>[\w%.~+/=-]{{8,}})""", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\$?\{.*\}|%s|%\(\w+\)s|\$[A-Z_]+")  # A URL in a line of source.
_ELLIPSIS = re.compile(r"\.{3,}")

_SHORTEST = 6  # A shorter value turns up in ordinary text by chance.
_SHORTEST_NUMBER = 8  # Limits and timeouts have fewer digits.
_SHORTEST_CUT = 4  # What is left of a secret beside `...`, if it is to be recognised.
_PIECE = 8  # So many characters of a secret count anywhere. Even in hexadecimal, chance gives them 1 in 4 billion.
_WORDY_PIECE = 20  # Unless they are only words or only a number, as in `django-insecure-`.
# The text is probed with a short block at intervals. Each piece holds one whole probe.
_PROBE = 4
_STRIDE = _PIECE - _PROBE + 1

Span = tuple[int, int]


class Secrets:
    """The secrets of one environment. Masking finds them whole, escaped, cut short, or in pieces as in a diff."""

    def __init__(self, values: Iterable[str]) -> None:
        # A value that is only words or a number must stand alone, or it would be found inside names.
        self._forms = {form: _is_plain(value) for value in values for form in _forms(value)}
        self._pieces = _slices(self._forms, _PIECE)
        self._probes = _slices(self._pieces, _PROBE)
        lengths = range(_SHORTEST_CUT, _WORDY_PIECE)
        self._starts = {form[:n] for form in self._forms for n in lengths if not _is_stand_in(form[:n])}
        self._ends = {form[-n:] for form in self._forms for n in lengths if not _is_stand_in(form[-n:])}

    @classmethod
    def of(cls, *environments: Mapping[str, str]) -> "Secrets":
        """Find the values of variables that are named like secrets, and the passwords inside any variable."""
        found: set[str] = set()
        public: set[str] = set()
        for name, value in {pair for environment in environments for pair in environment.items()}:
            inside = {secret for pattern in _IN_VALUE for secret in pattern.findall(value)}
            found.update(inside, map(unquote, inside))
            if _is_secret_name(name):
                found.update([value.strip(), *map(str.strip, value.splitlines())])
            elif not inside:
                public.update(re.split(r"[/\\:;,]", value))
        # A password that is also the user's or the project's name is in every path.
        return cls(value for value in found if not _is_ordinary(value) and not (value in public and _is_plain(value)))

    def mask(self, text: str) -> str:
        """Put `***` in the place of each secret, and of the password in any URL."""
        spans = list(_in_urls(text))
        if self._forms:
            spans += [*self._whole(text), *self._cut_short(text), *self._in_pieces(text)]
        kept, at = [], 0
        for start, end in _joined(spans):
            kept.append(text[at:start])
            at = end
        return MASK.join([*kept, text[at:]])

    def _whole(self, text: str) -> Iterator[Span]:
        for form, must_stand_alone in self._forms.items():
            if form in text:
                pattern = rf"(?:(?<!\w)|(?<=\\[nt])){re.escape(form)}(?!\w)" if must_stand_alone else re.escape(form)
                yield from (found.span() for found in re.finditer(pattern, text))

    def _cut_short(self, text: str) -> Iterator[Span]:
        for dots in _ELLIPSIS.finditer(text):
            start, end = dots.span()
            before, after = text[max(start - _WORDY_PIECE, 0) : start], text[end : end + _WORDY_PIECE]
            yield from ((start - n, start) for n in range(1, len(before) + 1) if before[-n:] in self._starts)
            yield from ((end, end + n) for n in range(1, len(after) + 1) if after[:n] in self._ends)

    def _in_pieces(self, text: str) -> Iterator[Span]:
        hits = [at for at in range(0, len(text), _STRIDE) if text[at : at + _PROBE] in self._probes]
        starts = (start for at in hits for start in range(max(at - _STRIDE + 1, 0), at + 1))
        pieces = [(start, start + _PIECE) for start in starts if text[start : start + _PIECE] in self._pieces]
        for start, end in _joined(pieces):
            if end - start >= _WORDY_PIECE or not _is_plain(text[start:end]):
                yield start, end


def _is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).upper()
    return bool(_SECRET_NAME.search(words)) and not _HARMLESS_NAME.search(words)


def _is_ordinary(value: str) -> bool:
    """Tell whether masking a value would spoil more text than it protects."""
    if _NUMBER.fullmatch(value):
        return sum(map(str.isdigit, value)) < _SHORTEST_NUMBER
    return len(value) < _SHORTEST or _is_stand_in(value) or bool(_PATH.fullmatch(value))


def _is_stand_in(text: str) -> bool:
    return _STAND_INS.issuperset(re.findall(r"[^\W_]+", text.lower()))


def _is_plain(text: str) -> bool:
    return bool(_WORDS.fullmatch(text) or _NUMBER.fullmatch(text))


def _forms(value: str) -> set[str]:
    """Spell a value in each way that Python and pytest print it."""
    raw = value.encode(errors="backslashreplace")
    escaped = {
        repr(value)[1:-1],
        repr(f'"{value}')[2:-1],  # Beside a double quote, single ones are escaped.
        repr(raw)[2:-1],
        json.dumps(value)[1:-1],
        value.encode("unicode_escape").decode(),  # A test's id.
    }
    twice = {form.replace("\\", "\\\\") for form in escaped}
    in_urls = {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    return {value, raw.decode("latin-1"), *escaped, *twice, *in_urls}  # A log has a character for each byte.


def _slices(texts: Iterable[str], length: int) -> set[str]:
    return {text[start : start + length] for text in texts for start in range(len(text) - length + 1)}


def _in_urls(text: str) -> Iterator[Span]:
    if "://" in text:
        for found in (*_USER_INFO.finditer(text), *_QUERY.finditer(text)):
            if (group := found.lastgroup) and not _PLACEHOLDER.fullmatch(found[group]):
                yield found.span(group)


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Merge the spans that touch or overlap."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
