import copyreg
import json
import logging
import os
import sys
import threading
from pathlib import Path

LOCAL = threading.local()


def variable():
    os.environ["BORROWED"] = "yes"
    os.environ.pop("BORROWED")


def import_path():
    sys.path.append("borrowed")
    sys.path.remove("borrowed")


def librarys_function():
    usual, json.dumps = json.dumps, repr
    setattr(json, "dumps", usual)


def librarys_table():
    copyreg.dispatch_table[range] = repr
    copyreg.dispatch_table.pop(range)


def logs():
    logging.disable(logging.ERROR)
    logging.disable(logging.NOTSET)


def threads_own():
    LOCAL.user = "borrowed"
    delattr(LOCAL, "user")


def file():
    Path("borrowed.lock").touch()
    Path("borrowed.lock").unlink()


def temporary_file(folder):
    Path(folder, "borrowed.tmp").touch()
    Path(folder, "borrowed.tmp").unlink()
