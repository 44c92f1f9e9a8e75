"""A test's identity in the flake history: `<suite>::<classname>::<name>`."""

import re

# pytest's JUnit writer spells these out, so they are spelled the same way whatever the source.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_XDIST_GROUP = re.compile(r"@[^\]@\s]*$")
# Each matches an address only where a language prints one, since a test may be named after a constant such as 0xFFFF.
_ADDRESS = re.compile(
    r"""
    (?<=\w:0x)0000[\da-f]{12}(?=[\ >(@])             # Ruby: #<Order:0x000055d1c0ffee10>
    | (?<=\ at\ 0x)[\dA-Fa-f]{8,16}(?=[>,;])         # Python: <Order object at 0x7f3a2c1d9e50>
    | (?<=\b0x)c0[\da-f]{8}\b                        # Go: 0xc000012345
    | (?<=/0x)[\da-f]{16}(?=@)                       # Java: Shop$$Lambda/0x0000000800c03000@1b6d3586
    """,
    re.VERBOSE,
)
# Java: shop.Order@1b6d3586, [I@1b6d3586, or the end of a lambda's name.
_JAVA_HASH = re.compile(r"(\w\.[A-Z][\w$]*;?@|\[[BCDFIJSZ]@|/0x\.\.\.@)[\da-f]{5,8}\b")

SUITE_SEPARATOR = " > "
# jest-junit names a file's suite after its first `describe`, which changes while the tests stay.
JEST_SUITE = "jest tests"


def history_id(suite: str, classname: str, name: str) -> str:
    return f"{suite}::{classname}::{name}"


def junit_names(node_id: str) -> tuple[str, str]:
    """Return the classname and name that pytest's JUnit writer gives a node id, relative to pytest's rootdir."""
    path, _, inside = node_id.partition("::")
    scopes, bracket, parameters = without_xdist_group(inside).partition("[")
    *classes, name = [path.replace("/", ".").removesuffix(".py"), *(scopes.split("::") if inside else [])]
    return spelled_out(".".join(classes)), without_addresses(spelled_out(name + bracket + parameters))


def is_node(test_id: str, node_id: str) -> bool:
    """Whether a test of the history, in any suite, is this pytest test."""
    return test_id.endswith(node_ending(node_id))


def without_xdist_group(name: str) -> str:
    """Drop the `@group` of `--dist loadgroup`, which says where a test ran and not which test it is."""
    return _XDIST_GROUP.sub("", name)


def spelled_out(text: str) -> str:
    """Make text that XML, JSON and every database can hold: a control character becomes `#x1B`."""
    return _UNWRITABLE.sub(lambda match: f"#x{ord(match[0]):02X}", text)


def node_ending(node_id: str) -> str:
    """Return how the ids of this pytest test end, whatever their suite."""
    return history_id("", *junit_names(node_id))


def endings(test_id: str) -> list[str]:
    """List each end of an id that might be a `node_ending`."""
    return [test_id[separator.start() :] for separator in re.finditer("(?=::)", test_id)]


def without_addresses(name: str) -> str:
    """Replace the addresses of objects, which differ in every run, with dots."""
    if "0x" in name:
        name = _ADDRESS.sub("...", name)
    return _JAVA_HASH.sub(r"\1...", name) if "@" in name else name


def outermost_suite(suite: str) -> str:
    return suite.partition(SUITE_SEPARATOR)[0]


def is_former_id(old: str, new: str) -> bool:
    """Tell whether release 0.1 may have called this test `old`.

    That release kept addresses in names, left out files and outer suites, and took jest-junit's suite as it came.
    """
    if old == new or old.count("::") < 2:
        return False
    old = without_addresses(old)
    if old == new or new.endswith(SUITE_SEPARATOR + old):
        return True
    _, jest, rest = new.partition(f"{JEST_SUITE}::")
    return bool(jest) and old.endswith(f"::{rest}")
