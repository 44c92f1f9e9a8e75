"""A test's identity in the flake history: `<suite>::<classname>::<name>`."""

import re

# pytest's JUnit writer spells these out, so they are spelled the same way whatever the source.
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_XDIST_GROUP = re.compile(r"@[^\]@\s]*$")


def history_id(suite: str, classname: str, name: str) -> str:
    return f"{suite}::{classname}::{name}"


def junit_names(node_id: str) -> tuple[str, str]:
    """Return the classname and name that pytest's JUnit writer gives a node id, relative to pytest's rootdir."""
    path, _, inside = node_id.partition("::")
    scopes, bracket, parameters = without_xdist_group(inside).partition("[")
    *classes, name = [path.replace("/", ".").removesuffix(".py"), *(scopes.split("::") if inside else [])]
    return spelled_out(".".join(classes)), spelled_out(name + bracket + parameters)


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
