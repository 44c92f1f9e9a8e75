"""The examples at the end of each command's help."""

EXAMPLES: dict[str, list[tuple[str, str]]] = {
    "": [
        ("mettle run", "find the edits that your tests miss"),
        ("mettle show 22a28905", "see what test one of them asks for"),
        ("mettle flake list", "see which tests are flaky"),
    ],
    "run": [
        ("mettle run src/shop/cart.py", "one file"),
        ("mettle run --since main --fail-under 80", "gate a branch on the code that it changed"),
        ("mettle run 22a28905", "try one mutation again"),
        ("mettle run --open", "try all that is open again"),
        ('mettle run shop.cart:Cart -- -m "not slow"', "one class, with arguments for pytest"),
    ],
    "show": [("mettle show 22a28905", ""), ("mettle show src/shop/cart.py:42", "")],
    "suggest": [
        ("mettle suggest > tests.diff", "for all that is open; read it, then `git apply tests.diff`"),
        ("mettle suggest 22a28905 | git apply", "for one survivor"),
    ],
    "apply": [("mettle apply 22a28905", ""), ("mettle apply --revert", "")],
    "accept": [
        ('mettle accept 22a28905 --reason "both ways give the same total"', ""),
        ('mettle accept --all --reason "from before we measured"', ""),
        ('mettle accept src/shop/rates.py:12 --whole --reason "a table from the tax office"', ""),
        ("mettle accept --prune", ""),
    ],
    "test": [("mettle test -- -k cart", "")],
    "list": [("mettle list mutations shop.cart", "")],
    "list subjects": [("mettle list subjects src/shop", "")],
    "list mutations": [("mettle list mutations shop.cart:Cart.add --operator all", "")],
    "list tests": [("mettle list tests shop.cart:Cart.add", "")],
    "list operators": [("mettle list operators --json", "")],
    "config": [("METTLE_JOBS=2 mettle config", "")],
    "completion": [
        ('eval "$(mettle completion bash)"', "in ~/.bashrc; likewise for zsh"),
        ("mettle completion fish | source", "in config.fish"),
    ],
    "session": [("mettle session show", "")],
    "session list": [("mettle session list --json", "")],
    "session show": [("mettle session show --standing --all", ""), ("mettle session show --session-id 01a2b0be", "")],
    "session subject": [("mettle session subject shop.cart:Cart.add", "")],
    "session gc": [("mettle session gc --keep 10", "")],
    "session merge": [("mettle session merge shards/*.json", "")],
    "report": [
        ("mettle report", "a page to browse"),
        ("mettle report --format markdown --base main.json", "a comment for a pull request"),
    ],
    "flake": [("mettle flake ingest reports/*.xml", ""), ("mettle flake list", "")],
    "flake ingest": [("mettle flake ingest reports/*.xml --context os=linux", "")],
    "flake list": [("mettle flake list --all", "")],
    "flake show": [("mettle flake show tests/test_cart.py::test_total", "")],
    "flake hunt": [("mettle flake hunt tests/test_cart.py::test_total --rounds 20", "")],
    "flake prune": [("mettle flake prune", "")],
    "flake quarantine": [("mettle flake quarantine list", "")],
    "flake quarantine add": [('mettle flake quarantine add tests/test_cart.py::test_total --reason "a race"', "")],
    "flake quarantine remove": [("mettle flake quarantine remove tests/test_cart.py::test_total", "")],
    "flake quarantine list": [("mettle flake quarantine list", "")],
    "flake quarantine propose": [("mettle flake quarantine propose", "")],
    "flake repeat": [("mettle flake repeat report.xml --times 20 -- pytest --junitxml=report.xml", "")],
    "flake gate": [
        ("mettle flake gate reports -- pytest --junitxml=reports/junit.xml", "run the tests"),
        ("mettle flake gate reports --exit-code 1", "or say how they ended"),
    ],
    "flake forget": [("mettle flake forget --test test_total", "")],
    "flake rename": [("mettle flake rename test_total test_sum", "")],
    "flake bundle": [("mettle flake bundle -o bundle.json", "")],
    "flake publish": [("mettle flake publish", "")],
    "flake pull": [("mettle flake pull", "")],
    "flake report": [("mettle flake report -o flakes.html", "")],
}


def epilog_of(name: str) -> str | None:
    """Lay out the examples of the command whose words after `mettle` are `name`."""
    if not (examples := EXAMPLES.get(name)):
        return None
    width = max(len(line) for line, _ in examples)
    lines = [f"  {line:<{width}}  # {remark}" if remark else f"  {line}" for line, remark in examples]
    return "\n".join(["\b", "Examples:" if examples[1:] else "Example:", *lines])  # Click rewraps nothing after \b.
