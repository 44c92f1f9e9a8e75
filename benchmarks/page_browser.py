"""Starts the system's Chromium for Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PATH = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
# Without these, the browser makes requests of its own.
FLAGS = ("gpu", "quic", "background-networking", "component-update", "sync")


@contextmanager
def chromium():
    if PATH is None:
        raise SystemExit("There is no `chromium` on PATH. On Debian: apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=PATH, args=[f"--disable-{flag}" for flag in FLAGS])
        try:
            yield browser
        finally:
            browser.close()
