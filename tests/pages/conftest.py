from pathlib import Path

import pytest
from pages.reader import Reader


def pytest_configure(config):
    config.addinivalue_line("markers", "also_in_gecko: draws, lays out or takes keys, which browsers do differently")


def pytest_generate_tests(metafunc):
    """Firefox takes three times as long, so it gets the marked tests. `-k firefox` gives it all of them."""
    if "reader" in metafunc.fixturenames:
        is_wanted = (
            metafunc.definition.get_closest_marker("also_in_gecko") or "firefox" in metafunc.config.option.keyword
        )
        metafunc.parametrize(
            "reader", ["chromium", "firefox"] if is_wanted else ["chromium"], indirect=True, scope="module"
        )


@pytest.fixture(scope="module")
def reader(request):
    """Not for the session: Playwright keeps an event loop running, which other tests would trip over."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
        import page_browser
    if page_browser.path_of(request.param) is None:
        pytest.skip(f"there is no {request.param} on PATH")
    with page_browser.started(request.param) as browser:
        yield Reader(browser.new_page())


@pytest.fixture
def visit(reader):
    """Loads a page from disk, always in one tab: a new tab costs more than most tests.

    Any console message, script error or request then fails the test.
    """
    reader.complaints.clear()
    yield reader.open
    reader.page.evaluate("location.protocol === 'file:' && localStorage.clear()")
    assert reader.complaints == []
