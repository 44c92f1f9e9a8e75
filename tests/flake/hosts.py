"""Runs the scripts of the GitHub actions and the GitLab components, with the inputs of the docs' examples."""

import os
import re
from pathlib import Path

import yaml
from harness import METTLE

ROOT = Path(__file__).parents[2]
PATH = f"{Path(METTLE).parent}{os.pathsep}{os.environ['PATH']}"


def examples(page):
    text = (ROOT / "docs" / "guide" / page).read_text("utf-8")
    return list(map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)))


def with_defaults(declared, given):
    assert set(given) <= set(declared)
    return {name: given[name] if name in given else one["default"] for name, one in declared.items()}


def run_action(project, name, given, env):
    """Run every step that has a script, as after a failure too, and return their results."""
    folder, temporary = ROOT / "actions" / name, project.root / ".git" / "runner"
    action = yaml.safe_load((folder / "action.yml").read_text())
    values = {f"inputs.{key}": value for key, value in with_defaults(action["inputs"], given).items()}
    temporary.mkdir()
    env = {"PATH": PATH, "GITHUB_ACTION_PATH": str(folder), "RUNNER_TEMP": str(temporary), "RUNNER_OS": "Linux"} | env
    env |= {"GITHUB_OUTPUT": str(temporary / "output"), "GITHUB_STEP_SUMMARY": str(temporary / "summary")}
    results = []
    for step in (step for step in action["runs"]["steps"] if "run" in step):
        assert "${{" not in step["run"]
        own = {key: values[text.strip("${ }")] for key, text in step.get("env", {}).items()}
        results.append(project.run("bash", "-eo", "pipefail", "-c", step["run"], env=env | own))
        values["steps.install.outputs.mettle"] = (temporary / "output").read_text().strip().removeprefix("mettle=")
    return results


def run_component(project, name, given, env):
    header, jobs = yaml.safe_load_all((ROOT / "templates" / f"{name}.yml").read_text())
    inputs, [job] = with_defaults(header["spec"]["inputs"], given), jobs.values()
    texts = {key: one["value"] if isinstance(one, dict) else one for key, one in job["variables"].items()}
    own = {key: inputs[text.strip("$[ ]").removeprefix("inputs.")] for key, text in texts.items() if "$[[" in text}
    script = "\n".join(job["script"])
    assert "$[[" not in script
    return project.run("sh", "-ec", script, env={"PATH": PATH} | env | own)
