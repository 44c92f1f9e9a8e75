"""How the pages grow: each is opened and filtered in Chromium, beside a page a hundredth its size.

A time runs until the frame that shows the result has been painted, and is the median of the rounds. Large and small
pages take turns.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from flake_simulator import Team, simulate
from page_browser import started
from page_samples import dressed_bundle, write_project

MOST_RATIO = 3
MOST_MEGABYTES = 20

# The page says when it is busy. A task queued from an animation frame runs once that frame is painted.
CLOCK = """
window.painted = () => new Promise((resolve) => {
  const watcher = new MutationObserver(() => {
    if (document.body?.getAttribute("aria-busy") !== "false") return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  });
  watcher.observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
});
window.opened = painted();
"""
FILTER = """async ([selector, value]) => {
  const control = document.querySelector(selector);
  await new Promise((resolve) => setTimeout(resolve, 50));
  const [start, done] = [performance.now(), painted()];
  if (value === null) control.click();
  else Object.assign(control, { value }).dispatchEvent(new Event(control.matches("input") ? "input" : "change"));
  return (await done) - start;
}"""
missed = []


def mettle(*arguments, cwd):
    subprocess.run([sys.executable, "-m", "testmettle", *arguments], cwd=cwd, check=True, capture_output=True)


def project(folder, name):
    (folder / name).mkdir()
    (folder / name / "pyproject.toml").touch()
    return folder / name


def mutation(folder, share, rounds):
    def page(mutations):
        root = project(folder, str(mutations))
        for seed in range(2):  # So that there is a trend, and something new.
            write_project(root, mutations, seed)
        mettle("report", "-o", "page.html", cwd=root)
        return root / "page.html"

    filters = {
        "verdict": (".chip[value=survived]", None),
        "operator": ("[name=operator]", "assign_none"),
        "path": ("[name=path]", "_"),
        "new": (".chip[value=new]", None),
    }
    views = dict.fromkeys(("overview", "findings", "source", "mutations"), filters)
    views["tests"] = {"name": ("[name=q]", "cart")}
    size = round(50_000 * share)
    compare(f"{size:,} mutations", page(size), page(size // 100), views, rounds)


def flake(folder, share, rounds):
    def page(tests, runs):
        root = project(folder, str(tests))
        cases, history = simulate(Team(commits=runs // 2, tests=tests, contexts=("linux", "windows"), retries=1), 0)
        (root / "bundle.json").write_text(json.dumps(dressed_bundle(cases, history[-runs:])))
        mettle("flake", "report", "bundle.json", "-o", "page.html", cwd=root)
        return root / "page.html"

    filters = {
        "name": ("[name=q]", "cart"),
        "status": (".chip[value=flaky]", None),
        "suite": ("[name=suite]", "unit"),
        "branch": ("[name=branch]", "main"),
        "context": ("[name=with-os]", "linux"),
    }
    views = dict.fromkeys(("heatmap", "leaderboard", "messages"), filters) | {"kiosk": {}}
    tests = round(10_000 * share)
    compare(f"{tests:,} tests by 500 runs", page(tests, 500), page(tests // 10, 50), views, rounds)


def compare(title, large, small, views, rounds):
    check(f"{title}: size", large.stat().st_size / 1e6, MOST_MEGABYTES, " MB")
    with started() as browser:
        for view, filters in views.items():
            turns = [[timings(browser, path, view, filters) for path in (large, small)] for _ in range(rounds)]
            for step in ("open", *filters):
                slow, quick = (median(taken[side][step] for taken in turns) for side in (0, 1))
                check(f"{title}: {view}, {step} ({slow:.0f} ms beside {quick:.0f} ms)", slow / quick, MOST_RATIO, "x")


def timings(browser, path, view, filters):
    """Milliseconds. Each filter is applied to the unfiltered view."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.add_init_script(CLOCK)
    page.goto(f"{path.as_uri()}#view={view}")
    taken = {"open": page.evaluate("opened")}
    for name, action in filters.items():
        taken[name] = page.evaluate(FILTER, action)
        page.evaluate(FILTER, ["a.clear", None])
    page.close()
    return taken


def check(title, figure, limit, unit):
    print(f"{title}: {figure:,.2f}{unit} (target: at most {limit}{unit})", flush=True)
    if figure > limit:
        missed.append(title)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (mutation, flake)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--share", type=float, default=1, help="of the full size, for a quick try")
    parser.add_argument("--rounds", type=int, default=7)
    flags = parser.parse_args()
    for name in [flags.only] if flags.only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), flags.share, flags.rounds)
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)
