import pytest


def pytest_configure(config):
    import sizes

    config.size = sizes.FOR_A_HOOK


def _parameter():
    import sizes

    return sizes.FOR_A_FIXTURE


@pytest.fixture(params=[_parameter()])
def size(request):
    return request.param
