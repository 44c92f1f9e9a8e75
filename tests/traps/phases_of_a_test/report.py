import logging
import sys

log = logging.getLogger("report")


def announce(name):
    template = "Hello, %s"
    log.warning(template, name)


def warm_up(degrees):
    if degrees < 5:
        log.warning("Warming up")


def quietly(stream):
    usual = sys.stdout
    sys.stdout = stream
    print("hidden")
    sys.stdout = usual


def is_long(text):
    return len(text) > 3


def shout(text):
    print(text.upper())
