"""Spelling values, choosing suggestions and placing them, on seeded random inputs."""

import datetime
import decimal
import random
import subprocess

from testmettle.model.observations import Candidate
from testmettle.mutation.source import decode
from testmettle.run.suggesting.choosing import choose
from testmettle.run.suggesting.patch import Patch
from testmettle.worker.observing.names import Names

ATOMS = [None, True, -3, 2.5, float("inf"), "", 'it\'s "x"\n\0é', "a" * 40, b"\xff", len, ValueError, range(3)]
ATOMS += [decimal.Decimal("1.10"), datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), datetime.timedelta(3)]


def random_value(chance, depth):
    kind = chance.choice([None, list, tuple, set, frozenset, dict]) if depth else None
    if kind is None:
        return chance.choice(ATOMS)
    keys = chance.sample(ATOMS, chance.randrange(4))
    if kind is dict:
        return {key: random_value(chance, depth - 1) for key in keys}
    return kind(keys) if kind in (set, frozenset) else kind(random_value(chance, depth - 1) for _ in keys)


def test_a_spelt_value_is_equal_to_itself_in_a_file_that_gains_the_imports():
    chance = random.Random(1)
    for _ in range(200):
        value, names, namespace = random_value(chance, 3), Names({}), {}
        text = names.spell(value)
        exec("\n".join(names.imports.values()), namespace)

        assert eval(text, namespace) == value


def test_a_value_that_holds_itself_or_an_unknown_object_is_not_spelt():
    ring = []
    ring.append(ring)

    assert [Names({}).spell(value) for value in (ring, [object()], lambda: 1, 10**5000)] == [None] * 4


def assertion(line, check, catches, cost=100):
    return Candidate("assertion", "test_x.py", line, "test_x", check=f"    assert {check}", cost=cost, catches=catches)


def test_one_assertion_that_catches_three_beats_three_cheaper_ones():
    wide = [assertion(2, "wide", name, cost=150) for name in "abc"]
    narrow = [assertion(2, f"only_{name}", name) for name in "abcd"]

    blocks = choose([*narrow, *wide])

    assert [(one.first.check.split()[1], one.catches) for one in blocks] == [("wide", tuple("abc")), ("only_d", ("d",))]


def test_git_makes_of_the_diff_the_very_file_that_was_proved(tmp_path):
    chance = random.Random(2)
    for _ in range(25):
        lines = ["def test_x():", *(f"    x = {number}  # é\f" for number in range(chance.randrange(1, 15)))]
        ending = chance.choice(["\n", "\r\n"])
        raw = (chance.choice(["", "\ufeff"]) + ending.join(lines) + chance.choice(["", ending])).encode()
        (tmp_path / "test_x.py").write_bytes(raw)
        blocks = choose(assertion(chance.randint(2, len(lines)), f"new_{name}", name) for name in "abc")
        patch = Patch(blocks, lambda path, raw=raw: decode(path, "", raw))

        subprocess.run(["git", "apply"], cwd=tmp_path, input=patch.diff(), check=True, capture_output=True)

        edited = (tmp_path / "test_x.py").read_bytes()
        assert edited == patch.files["test_x.py"]
        assert all(edited.splitlines()[one.lines[0] - 1].decode() == one.block.first.check for one in patch.placed)
