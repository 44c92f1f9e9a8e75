import time

NAP = 0


def nap():
    time.sleep(NAP)


def busy(seconds=0):
    end = time.process_time() + seconds
    while time.process_time() < end:  # pragma: no mutate block
        pass


def count(n, enough):
    left = 9_000_000 if n > enough else n
    while left > 0:  # pragma: no mutate block
        left -= 1
