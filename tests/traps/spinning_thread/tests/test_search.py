from concurrent.futures import ThreadPoolExecutor

from search import halvings


def test_in_a_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(halvings, 8).result() == 3
