import os
import sys


def politely(n):
    if n > 1:
        sys.exit(0)


def abruptly(n):
    if n > 2:
        os._exit(9)


def violently(n):
    if n > 3:
        os.abort()


def silently(n):
    if n > 4:
        os._exit(0)
