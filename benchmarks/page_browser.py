"""Starts the system's Chromium or Firefox for Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PROGRAMS = {"chromium": ("chromium", "chromium-browser", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
OPTIONS = {
    # Without these flags, the browser makes requests of its own.
    "chromium": {
        "args": [f"--disable-{it}" for it in ("gpu", "quic", "background-networking", "component-update", "sync")]
    },
    # This channel drives an ordinary Firefox, where the default needs Playwright's own build.
    "firefox": {"channel": "moz-firefox", "firefox_user_prefs": {"dom.ipc.processPrelaunch.enabled": False}},
}


def path_of(name):
    return next(filter(None, map(shutil.which, PROGRAMS[name])), None)


@contextmanager
def started(name="chromium"):
    if path_of(name) is None:
        raise SystemExit(f"There is no {name} on PATH. On Debian: apt-get install {PROGRAMS[name][0]}")
    with sync_playwright() as playwright:
        browser = getattr(playwright, name).launch(executable_path=path_of(name), **OPTIONS[name])
        try:
            yield browser
        finally:
            browser.close()
