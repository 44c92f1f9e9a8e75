"""Source text as lines of coloured pieces."""

from functools import cache

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers.python import PythonLexer
from pygments.lexers.ruby import RubyLexer

Line = list[str]
"""A style's name, then its text, then the next style, and so on."""

# The first that a token belongs to gives its style.
_STYLES = (
    (token.Comment, "comment"),
    (token.String.Doc, "comment"),
    (token.String, "string"),
    (token.Number, "number"),
    (token.Keyword.Constant, "number"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Function, "defined"),
    (token.Name.Class, "defined"),
    (token.Name.Decorator, "defined"),
)


def highlighted(text: str, is_ruby: bool) -> list[Line]:
    """Colour the text, with one line for each of `text.split("\\n")`."""
    lines: list[Line] = [[]]
    # Unprocessed, because Pygments would otherwise change line ends, and so the numbering.
    for _, kind, piece in _lexer(is_ruby).get_tokens_unprocessed(f"{text}\n"):
        for number, part in enumerate(piece.split("\n")):
            if number:
                lines.append([])
            if lines[-1] and lines[-1][-2] == _style(kind):
                lines[-1][-1] += part
            elif part:
                lines[-1] += (_style(kind), part)
    plain = text.split("\n")
    is_faithful = ["".join(line[1::2]) for line in lines[:-1]] == plain  # Ruby's lexer reorders here-documents.
    return lines[:-1] if is_faithful else [["", line] for line in plain]


@cache
def _lexer(is_ruby: bool) -> Lexer:
    return RubyLexer() if is_ruby else PythonLexer()


@cache
def _style(kind: token._TokenType) -> str:
    return next((style for family, style in _STYLES if token.is_token_subtype(kind, family)), "")
