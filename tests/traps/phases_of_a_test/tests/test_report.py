import io
import logging

import pytest
import report


@pytest.fixture
def without_handlers():
    handlers, logging.root.handlers = logging.root.handlers, []
    yield
    logging.root.handlers = [handler for handler in handlers if not type(handler).__module__.startswith("_pytest")]


def test_a_broken_log_call_fails_in_the_handler_that_pytest_adds_again(without_handlers):
    report.announce("you")


@pytest.fixture
def warm():
    report.warm_up(4)


def test_records_belong_to_their_phase(warm, request):
    caplog = request.getfixturevalue("caplog")
    assert caplog.records == []
    assert len(caplog.get_records("setup")) == 1


@pytest.fixture
def stream():
    stream = io.StringIO()
    yield stream
    print("Pytest has put its own stream back by now.")
    assert stream.getvalue() == "hidden\n"


def test_each_phase_gets_the_standard_output_afresh(stream):
    report.quietly(stream)


@pytest.mark.xfail(strict=True)
def test_an_expected_failure_must_fail():
    assert report.is_long("abc")


@pytest.fixture
def shouted(capsys):
    report.shout("a")


def test_output_of_a_fixture_is_kept_for_the_test(shouted, capsys, tmp_path):
    assert capsys.readouterr().out == "A\n"
