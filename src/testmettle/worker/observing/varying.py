"""Makes scripts near the recorded ones: with other arguments, more keywords, or further calls. Pure."""

import ast
import keyword
import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import Any

from .messages import Hints
from .nearby import LONGEST_TEXT, MOST_INNER, MOST_REPEATS, OTHER_TYPES, Nearby, interleaved
from .scripts import ABSENT, Argument, Script, Step, literal_text

MOST_BORROWED = 6  # Of the values that other calls gave an argument of the same name.
MOST_NAMED_KEYWORDS, MOST_KEYWORD_VALUES = 8, 5  # The first is of those that the subject has as strings.
MOST_CHANGES, MOST_STEPS = 5, 22  # Of a script that is drawn at random.
VARIED_STEPS = 3  # The last so many, and those that make objects.
NO_LITERAL = object()
RECODING = {"str": "encode", "bytes": "decode"}
UNSORTED_KEYWORDS = (Argument("b", "1", "keyword", ABSENT), Argument("a", "2", "keyword", ABSENT))
FIRST_WORD = re.compile(r"\w*")


class Varier:
    def __init__(self, recorded: Iterable[Script], hints: Hints) -> None:
        self._nearby = Nearby([_literal(text) for text in hints.constants])
        named = (text for text in self._nearby.texts if text.isidentifier() and not keyword.iskeyword(text))
        self._keywords = dict.fromkeys(islice(named, MOST_NAMED_KEYWORDS), "None") | hints.keywords
        self._chance = random.Random(0)
        self._texts_for = cache(self._other_texts)
        self._seen: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._named: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)  # These fit only their file.
        self._calls: defaultdict[tuple[str, str], dict[Step, None]] = defaultdict(dict)  # By file and variable.
        for script in recorded:
            for step in script.steps:
                self._learn(script, step)

    def _learn(self, script: Script, step: Step) -> None:
        if script.point is None and not step.binds and (receiver := FIRST_WORD.match(step.callee)):
            self._calls[script.file, receiver[0]][step] = None
        for argument in step.arguments:
            if _literal(argument.text) not in (NO_LITERAL, ...):
                self._seen[argument.name][argument.text] = None
            elif script.point is None and argument.text != ABSENT:
                self._named[script.file, argument.name][argument.text] = None

    def variants(self, script: Script) -> Iterator[Script]:
        """Change one argument at a time. The likeliest changes of every argument come first."""
        groups = [self._of_argument(script, place, number) for place, number in _arguments_of(script)]
        groups += [self._with_keywords(script, place) for place in _varied_steps(script)]
        return chain(_with_named_containers(script) if script.point is None else (), interleaved(groups))

    def drawn(self, script: Script, favours_calls: bool) -> Script:
        """Make a few changes at once, at random."""
        likeliest = self._with_any_call if favours_calls else self._with_any_argument
        changes = [likeliest, likeliest, self._with_any_argument, self._with_any_keyword, self._with_any_call]
        for _ in range(self._chance.randint(1, MOST_CHANGES)):
            self._chance.shuffle(changes)
            script = next(filter(None, (change(script) for change in changes)), script)
        return script

    def _with_any_argument(self, script: Script) -> Script | None:
        chance = self._chance
        if not (arguments := _arguments_of(script)):
            return None
        place, number = chance.choice(arguments)
        argument = script.steps[place].arguments[number]
        texts = self._texts_for(script.file, argument, _numbers_in(script))
        if (value := _literal(argument.text)) not in (NO_LITERAL, None, ...) and chance.random() < 0.5:
            texts = [literal_text(self._nearby.drawn(value, chance))]
        text = chance.choice(texts or [argument.text])
        return _varied(script, place, number, text) if _is_other(argument, text) else None

    def _with_any_keyword(self, script: Script) -> Script | None:
        places = [place for place in _varied_steps(script) if script.steps[place].takes_keywords]
        found = list(self._with_keywords(script, self._chance.choice(places))) if places else []
        return self._chance.choice(found) if found else None

    def _with_any_call(self, script: Script) -> Script | None:
        """Make one of the tests' calls on the script's objects: at its end, or just before."""
        calls = [call for step in script.steps for call in self._calls.get((script.file, step.binds), ())]
        if not calls or len(script.steps) >= MOST_STEPS:
            return None
        *setup, last = script.steps
        call = self._chance.choice([*calls, replace(last, binds="")])
        steps = (*setup, call, last) if self._chance.random() < 0.3 else (*setup, last, call)
        return replace(script, steps=steps, has_more_calls=True)

    def _with_keywords(self, script: Script, place: int) -> Iterator[Script]:
        """Give a function that takes `**kwargs` something to pass on."""
        step = script.steps[place]
        if not step.takes_keywords or step.form:
            return
        taken = {one.name for one in step.arguments}
        groups = [] if taken & {"a", "b"} else [[(*step.arguments, *UNSORTED_KEYWORDS)]]
        last = next((one for one in reversed(step.arguments) if one.kind == "starred"), None)
        for name in (name for name in self._keywords if name not in taken):
            near = map(literal_text, self._nearby.values(_literal(self._keywords[name])))
            texts = islice(interleaved([self._seen.get(name, ()), near]), MOST_KEYWORD_VALUES)
            groups.append([(*step.arguments, Argument(name, text, "keyword", ABSENT)) for text in texts])
            if last and last.text == self._keywords[name]:
                kept = (one for one in step.arguments if one is not last)
                groups[-1].insert(0, (*kept, Argument(name, last.text, "keyword")))
        for *others, new in interleaved(groups):
            yield script.with_arguments(place, [*others, replace(new, change=new.name)])

    def _of_argument(self, script: Script, place: int, number: int) -> Iterator[Script]:
        texts = self._texts_for(script.file, script.steps[place].arguments[number], _numbers_in(script))
        return (_varied(script, place, number, text) for text in texts)

    def _other_texts(self, file: str, argument: Argument, numbers: tuple[int, ...]) -> list[str]:
        seen = interleaved([self._seen[argument.name], self._named[file, argument.name]])
        borrowed = [*filter(None, [argument.default]), *islice(seen, MOST_BORROWED)]
        value = _literal(argument.text)
        borrowed += [f"iter({argument.text})"] if type(value) is list else []
        near = [] if value is NO_LITERAL else self._nearby.values(value, numbers)
        near = [one for one in near if value is not None or _may_be(argument, one)]
        # Unless an annotation allows another type, a test of it would pin an accident.
        others = list(_of_other_types(argument)) if argument.annotation else []
        inner = self._inside_call(argument.text) if value is NO_LITERAL else []
        texts = dict.fromkeys(interleaved([map(literal_text, near), borrowed, others, inner]))
        return [text for text in texts if _is_other(argument, text)]

    def _inside_call(self, text: str) -> list[str]:
        """Vary the literals in something like `slice(0, 3)` or `date(2020, 1, 2)`."""
        try:
            call = ast.parse(text, mode="eval").body
        except SyntaxError:  # Such as an enumeration's member that is named like a keyword.
            return []
        if not isinstance(call, ast.Call):
            return []
        groups = []
        for node in (*call.args, *(one.value for one in call.keywords)):
            if isinstance(node, ast.Constant) and (usual := node.value) is not None:
                group = []
                values: list[Any] = [None, *self._nearby.values(usual)[:MOST_INNER]]
                for value in values:
                    node.value = value
                    group.append(ast.unparse(call))
                node.value = usual
                groups.append(group)
        return list(interleaved(groups))


def _varied_steps(script: Script) -> list[int]:
    places = range(len(script.steps) - 1, -1, -1)
    return [place for rank, place in enumerate(places) if rank < VARIED_STEPS or script.steps[place].binds]


def _arguments_of(script: Script) -> list[tuple[int, int]]:
    return [(place, number) for place in _varied_steps(script) for number in range(len(script.steps[place].arguments))]


def _numbers_in(script: Script) -> tuple[int, ...]:
    values = (_literal(one.text) for step in script.steps for one in step.arguments)
    return tuple(dict.fromkeys(one for one in values if type(one) is int))


def _may_be(argument: Argument, value: object) -> bool:
    """Whether the argument's annotation, if it says anything, allows a value of this type."""
    words = set(re.findall(r"\w+", argument.annotation.lower()))
    names = {"none", "optional"} if value is None else {type(value).__name__}
    return not words or not words.isdisjoint({"any", "object", *names})


def _of_other_types(argument: Argument) -> Iterator[str]:
    """Give the same text as bytes or the reverse, and what else the annotation allows."""
    value = _literal(argument.text)
    if argument.holds in RECODING:
        yield f"{argument.text}.{RECODING[argument.holds]}()"
    elif type(value) in (str, bytes):
        yield literal_text(value.decode("latin-1") if type(value) is bytes else value.encode(errors="replace"))
    yield from (literal_text(one) for one in OTHER_TYPES if _may_be(argument, one))


def _is_other(argument: Argument, text: str) -> bool:
    """Whether a text is new for the argument, and short enough to read."""
    return text != argument.text and len(text) < 2 * LONGEST_TEXT


def _varied(script: Script, place: int, number: int, text: str) -> Script:
    return script.with_argument(place, number, text, _worded(script.steps[place].arguments[number], text))


def _with_named_containers(script: Script) -> Iterator[Script]:
    """Put a list, a set or a dictionary in a variable, so that a change to it can be seen."""
    arguments: Sequence[Argument] = script.steps[-1].arguments
    for number, argument in enumerate(arguments):
        if argument.text[0] in "[{" and argument.text != argument.default:
            *setup, last = script.with_argument(len(script.steps) - 1, number, "given").steps
            if all(step.binds != "given" for step in setup):
                yield replace(script, steps=(*setup, Step(argument.text, form="{}", binds="given"), last))


def _worded(argument: Argument, text: str) -> str:
    """Describe an argument's new value, for a test's name."""
    old, new = _literal(argument.text), _literal(text)
    if text == argument.default:
        return f"default {argument.name}"
    if new in ("", b"", [], (), {}):
        return f"empty {argument.name}"
    if re.fullmatch(r"-?\w{1,12}|'[A-Za-z][\w-]{1,12}'", text):
        return f"{argument.name} {re.sub('^-', 'minus ', text)}"
    if type(old) is not type(new) and new is not NO_LITERAL:
        return f"{argument.name} as {type(new).__name__}"
    return f"other {argument.name}"


@cache
def _literal(text: str) -> Any:
    """Read a literal, or one of the products and powers that `literal_text` writes."""
    try:
        match ast.parse(text, mode="eval").body:
            case ast.BinOp(ast.Constant(str() | bytes() as run), ast.Mult(), ast.Constant(int() as times)):
                return run * times if times <= 2 * MOST_REPEATS else NO_LITERAL
            case ast.BinOp(ast.Constant(10), ast.Pow(), ast.Constant(int() as power)):
                return 10**power
            case node:
                return ast.literal_eval(node)
    except (ValueError, TypeError, SyntaxError):
        return NO_LITERAL
