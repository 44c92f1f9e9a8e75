from pathlib import Path

import pytest
from pages.reader import DESKTOP, Reader


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, which other tests would trip over."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
        import page_browser
    if page_browser.PATH is None:
        pytest.skip("there is no chromium on PATH")
    with page_browser.chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a page from disk. Any console message, script error or request then fails the test."""
    readers = []

    def open_page(path, address="", screen=DESKTOP, **options):
        readers.append(Reader(browser.new_page(viewport=screen, **options), path, address))
        return readers[-1]

    yield open_page
    for reader in readers:
        reader.page.close()
    assert [reader.complaints for reader in readers] == [[]] * len(readers)
