from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.model.errors import UserError
from testmettle.model.subjects import Edit, Mutation, Subject
from testmettle.project.globs import covers_anywhere
from testmettle.project.selection import parse_selection

SUBJECTS = [
    Subject("src/shop/__init__.py", "shop", "NAME", 1, "NAME = 1", False),
    Subject("src/shop/cart.py", "shop.cart", "<module>", 1, "setup()", False),
    Subject("src/shop/cart.py", "shop.cart", "Cart.add", 4, "def add():\n    pass", True),
    Subject("src/shop/cart.py", "shop.cart", "Cart.add_all", 7, "def add_all():\n    pass", True),
    Subject("src/shop/cart.py", "shop.cart", "Carton", 10, "Carton = 1", False),
    Subject("src/shop/carts/big.py", "shop.carts.big", "load", 1, "def load(): pass", True),
    Subject("src/shopping.py", "shopping", "go", 1, "def go(): pass", True),
]
MUTATIONS = [
    Mutation(each, "op", Edit(0, 0, ""), code, (1, 0), (1, 1), 1) for each in SUBJECTS for code in ("abc12", "def34")
]
IN_CART = "<module> Cart.add Cart.add_all Carton"
quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.fixture(scope="module")
def select(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "src/shop").mkdir(parents=True)
    return lambda *arguments, cwd=".": parse_selection(arguments, root, root / cwd)


@pytest.mark.parametrize(
    ("argument", "names"),
    [
        ("shop.cart", IN_CART),
        ("shop.cart*", f"{IN_CART} load"),
        ("shop", f"NAME {IN_CART} load"),
        ("shop:*", "NAME"),
        ("shop.cart:Cart.add", "Cart.add"),
        ("shop.cart:Cart", "Cart.add Cart.add_all"),
        ("shop.cart:Cart.*", "Cart.add Cart.add_all"),
        ("shop.cart:<module>", "<module>"),
        ("*:load", "load"),
        ("shop.cart:Cart.add:src/shop/cart.py:4", "Cart.add"),
        ("src/shop/", f"NAME {IN_CART} load"),
        ("./src/shop/../shopping.py", "go"),
        ("src/shop/cart.py:5", "Cart.add"),
        ("src/shop/cart.py:Cart.add", "Cart.add"),
        ("src/shop/cart.py::Cart::add", "Cart.add"),
    ],
)
def test_an_argument_selects_its_subjects_with_all_their_mutations(select, argument, names):
    selection = select(argument)
    selection.require_matches(SUBJECTS, MUTATIONS)

    assert [subject.name for subject in SUBJECTS if selection.matches(subject)] == names.split()
    assert sum(map(selection.keeps, MUTATIONS)) == 2 * len(names.split())


def test_no_argument_selects_everything(select):
    assert select().is_everything
    assert all(map(select().keeps, MUTATIONS))
    assert not select("shop").is_everything


def test_a_path_is_relative_to_the_current_folder_and_an_id_is_not(select):
    selection = select("carts/", SUBJECTS[-1].identification, cwd="src/shop")

    assert [subject.name for subject in SUBJECTS if selection.matches(subject)] == ["load", "go"]


@quick
@given(st.lists(st.sampled_from(MUTATIONS), min_size=1))
def test_ids_select_exactly_their_mutations(select, chosen):
    selection = select(*(mutation.identification for mutation in chosen))

    assert set(filter(selection.keeps, MUTATIONS)) == set(chosen)
    assert set(filter(selection.matches, SUBJECTS)) == {mutation.subject for mutation in chosen}


@pytest.mark.parametrize(
    ("argument", "advice"),
    [
        ("shop.cart:Cart.ad", "Did you mean `shop.cart:Cart.add`"),
        ("shop.cart:add", "Did you mean `shop.cart:Cart.add`"),
        ("shop.carts.big:load.inner", "Did you mean `shop.carts.big:load`"),
        ("src/shop/cart.py:99", "Did you mean `src/shop/cart.py:10`"),
        ("evil:shopping:go:src/shopping.py:9:abc12", "Did you mean `evil:shopping:go:src/shopping.py:1:abc12`"),
        ("evil:shopping:go:src/shopping.py:1:abc13", "Did you mean `evil:shopping:go:src/shopping.py:1:abc12`"),
        ("neutral:shopping:go:src/shopping.py:1:abc12", "Select the subject: `shopping:go:src/shopping.py:1`"),
        ("src/empty.py", "no function or statement"),
    ],
)
def test_each_argument_must_match_something(select, argument, advice):
    with pytest.raises(UserError) as refusal:
        select("shop", argument).require_matches(SUBJECTS, MUTATIONS)

    assert f"`{argument}`" in refusal.value.problem
    assert advice in str(refusal.value)


def test_an_empty_init_among_other_files_is_no_mistake(select):
    select("src/shop/carts/__init__.py", "src/shop/carts/big.py").require_matches(SUBJECTS)

    with pytest.raises(UserError):
        select("src/shop/carts/__init__.py").require_matches(SUBJECTS)


PIECES = ["shop", "cart", ".py", "evil", "src", "4", *":./*?[]!\\ \né-", "**", "\udce9", "x" * 300]
arguments = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@quick
@given(arguments)
def test_any_argument_selects_something_or_is_refused(select, argument):
    try:
        selection = select(argument)
        selection.require_matches(SUBJECTS, MUTATIONS)
    except UserError as error:
        assert f"`{argument.split(':')[0]}" in error.problem
    else:
        assert any(map(selection.keeps, MUTATIONS))


@quick
@given(arguments.filter(lambda text: not text.startswith("/")))
def test_any_pattern_covers_what_lies_below_its_own_name(text):
    assert covers_anywhere(PurePosixPath(text), PurePosixPath(text, "inner.py"))
