import os
import re

from verdicts import verdict_of

LINE = re.compile(r"[\d.]+ (?P<pid>\d+) (?P<about>\S+) (?P<what>[^:]+): (?P<message>.*)")
TOKEN = "tok-8f3a9c1d7e5b"
TEST = """
    import os
    from voting import may_retire

    def test_retiring():
        assert may_retire(67), os.environ["API_TOKEN"]
"""


def test_the_debug_log_follows_one_mutation_across_processes(copy_project):
    project = copy_project("untested_limit").write({"tests/test_retiring.py": TEST})
    selection = "voting:may_retire", "--operator", "shift_boundary"

    result = project.mettle("run", "-j1", *selection, "--verbose", env={"API_TOKEN": TOKEN})

    assert os.path.join(".mettle", "debug.log") in result.stderr
    assert verdict_of(project, "src/voting/__init__.py", ">= 67", "> 67") == "killed"
    [mutation] = project.mettle("list", "mutations", *selection, "--json").json
    log = (project.root / ".mettle" / "debug.log").read_text()
    story = [line for line in map(LINE.fullmatch, log.splitlines()) if line["about"] == mutation["short_id"]]
    coordinator, worker = story[0]["pid"], story[1]["pid"]
    [failure, *_] = [line for line in story if "outcome='failed'" in line["message"]]
    assert [line["what"] for line in story[:3]] == ["to worker 0", "from the coordinator", "trial"]
    assert len({coordinator, worker, failure["what"].removeprefix("from process ")}) == 3
    assert (story[-1]["pid"], story[-1]["what"]) == (coordinator, "from worker 0")
    assert "verdict='killed'" in story[-1]["message"]
    assert TOKEN not in log
