SEEN = []


def pytest_sessionfinish(session):
    if SEEN not in ([], [2]):
        session.exitstatus = 1
