"""A loop is only called endless when it is."""

import json
import signal
import subprocess
import sys

import pytest

# Each loop runs in a fork, where it is looked at a few times and then meets its limit.
RUNNER = """
import json, os, signal, sys, types
from testmettle.worker.board import Interrupt
from testmettle.worker.testing.interrupts import SIGNAL, Interrupts

def look(number, frame):
    board.interrupt = Interrupt.LOOK
    signal.getsignal(SIGNAL)(SIGNAL, frame)

def status_of(code):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.03)
    signal.setitimer(signal.ITIMER_PROF, 0.12)
    exec(code + "\\nloop()", {"__name__": "mutant"})

__name__ = "_mettle"  # A look goes no further up the stack than mettle's own frames.
board = types.SimpleNamespace(limit=6)
Interrupts(board, lambda: os._exit(42)).install()
signal.signal(signal.SIGVTALRM, look)
print(json.dumps({name: status_of(code) for name, code in json.load(sys.stdin).items()}))
"""
ENDLESS = {
    "nothing changes": "def loop():\n n = 1\n while n:\n  pass",
    "a cycle": "def loop():\n n = 1\n while n:\n  n = -n",
    "temporary objects": "def loop():\n d = {1: 2}\n while len(d):\n  pair = [next(iter(d)), d.get(1)]",
    "beside a used iterator": "def loop():\n it = zip()\n lo, hi = 0, 1\n while lo < hi:\n  lo = (lo + hi) // 2",
    "a search": "import re\ndef loop(word=re.compile('a')):\n while True:\n  found = word.match('a')\n  found.end()",
    "in a large object": "class C:\n def __init__(c): c.n, c.rest = 0, [[] for _ in range(9999)]\n"
    "def loop(c=C()):\n c.rest.pop()\n while c.n < 9:\n  c.n *= 2",
    "an alarm after the limit": "import signal\ndef loop():\n signal.alarm(9)\n while True:\n  pass",
    "a finite inner loop": "def loop():\n while True:\n  for n in range(3):\n   pass",
}
MAY_END = {
    "a local counter": "def loop():\n n = 0\n while n < 10**12:\n  n += 1",
    "a global counter": "n = 0\ndef step():\n global n\n n += 1\n return n < 10**12\n"
    "def loop():\n while step():\n  pass",
    "a closure": "def make(n=0):\n def step():\n  nonlocal n\n  n += 1\n  return n\n return step\n"
    "def loop(step=make()):\n while step() < 10**12:\n  pass",
    "a class attribute": "class C:\n n = 0\ndef loop():\n while C.n < 10**12:\n  C.n += 1",
    "an attribute": "class C:\n n = 0\ndef loop(c=C()):\n while c.n < 10**12:\n  c.n += 1",
    "an attribute by its name": "class C: pass\ndef loop(c=C()):\n while getattr(c, 'n', 0) < 10**12:\n"
    "  setattr(c, 'n', getattr(c, 'n', 0) + 1)",
    "an attribute in its dictionary": "class C: pass\ndef loop(c=C()):\n c.n = 0\n"
    " while c.__dict__['n'] < 10**12:\n  c.__dict__['n'] += 1",
    "an attribute of a method's": "class C:\n n = 0\n def step(c):\n  c.n += 1\n  return c.n < 10**12\n"
    "def loop(c=C()):\n while c.step():\n  pass",
    "a property in C": "import operator\nclass C:\n n = property(operator.attrgetter('_n'))\n"
    "def loop(c=C()):\n c._n = [0]\n while c.n[0] < 10**12:\n  c.n[0] += 1",
    "a long expression": "def loop(n=0):\n while n < 10**12:\n  n = (n" + "\n   + 1" * 200 + ")",
    "a default argument": "def step(n=[0]):\n n[0] += 1\n return n[0]\ndef loop():\n while step() < 10**12:\n  pass",
    "by way of locals": "def loop():\n n = [0]\n while locals()['n'][0] < 10**12:\n  locals()['n'][0] += 1",
    "a moving search": "import re\ndef loop(word=re.compile('.'), text='a' * 10**8):\n found = word.match(text)\n"
    " while found:\n  found = word.match(text, found.end())",
    "the clock": "import time\ndef loop():\n end = time.time() + 99\n while time.time() < end:\n  pass",
    "the date": "from datetime import date\ndef loop():\n while date.today().year < 9999:\n  pass",
    "chance": "import random\ndef loop():\n while random.random():\n  pass",
    "an iterator": "import itertools\ndef loop(it=itertools.repeat(1, 10**12)):\n while next(it, 0):\n  pass",
    "a for loop": "import itertools\ndef loop():\n for _ in itertools.repeat(1, 10**12):\n  x = 1\n  x = 1",
    "a generator": "import itertools\ndef ones():\n while True:\n  yield 1\n"
    "def loop():\n sum(itertools.islice(ones(), 10**12))",
    "a moving date": "from datetime import *\ndef loop(t=datetime.min):\n while t.year < 9999:\n  t += timedelta(0, 1)",
    "an alarm": "import signal\ndef loop():\n signal.alarm(5)\n while True:\n  pass",
    "another thread": "import threading\ndef loop():\n threading.Timer(9, int).start()\n while True:\n  pass",
}


@pytest.fixture(scope="module")
def statuses():
    loops = json.dumps(ENDLESS | MAY_END)
    return json.loads(subprocess.check_output([sys.executable, "-c", RUNNER], input=loops, text=True, timeout=120))


def test_an_endless_loop_is_shown_to_be(statuses):
    assert {name: statuses[name] for name in ENDLESS} == dict.fromkeys(ENDLESS, 42)


def test_any_other_is_left_to_the_limit(statuses):
    assert {name: statuses[name] for name in MAY_END} == dict.fromkeys(MAY_END, -signal.SIGPROF)
