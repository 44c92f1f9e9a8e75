import json
import string
import sys
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testmettle.model.secrets import Secrets

TOKEN = "Zq7vK2mXp9Lw"
quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def masked(text, **environment):
    return Secrets.of(environment).mask(text)


@pytest.mark.parametrize(
    "name",
    [
        *(
            "API_TOKEN",
            "GITHUB_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "PGPASSWORD",
            "MYSQL_PWD",
            "DB_PASS",
            "SECRET_KEY_BASE",
        ),
        *(
            "STRIPE_KEY",
            "OPENAI_APIKEY",
            "API_KEY_PROD",
            "npm_config__authToken",
            "GH_PAT",
            "TOKEN_2",
            "SLACK_WEBHOOK_URL",
        ),
    ],
)
def test_a_variable_named_like_a_secret_is_masked(name):
    assert masked(f"got {TOKEN}!", **{name: TOKEN}) == "got ***!"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KEYMAP", "de-latin1"),
        ("PASS_RATE", "0.912345678"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Xk3f9Qw/agent.41"),
        ("PWD", "/home/Ann2/Shop"),
        ("OLDPWD", "/home/Ann2/Shop"),
        ("DOCS_URL", "https://docs.example.com:8443/a@b"),
        ("TOKEN_URL", "https://example.com/oauth2/token"),
        ("REPOSITORY", "ssh://git@example.com/shop2.git"),
        ("GIT_AUTHOR_NAME", "Ann McDonald"),
        ("TOKENIZERS_PARALLELISM", "disabled2"),
        ("CACHE_KEY", "linux-py311"),
        ("PASSWORD_FILE", "secrets2.txt"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/Shop/key2.json"),
        ("USE_TOKEN", "true"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("DB_PASSWORD", "test_password"),
        ("MAX_TOKEN", "128000"),
        ("API_KEY", "abc"),
        ("API_KEY", ""),
    ],
)
def test_ordinary_values_are_left_alone(name, value):
    text = f"assert '{value}' == '{value[:7]}...{value[-7:]}'"

    assert masked(text, **{name: value}) == text


def test_a_password_that_is_a_word_is_masked_only_where_it_stands_alone():
    assert masked("swordfish 'a\\nswordfish' test_swordfish", DB_PASSWORD="swordfish") == "*** 'a\\n***' test_swordfish"


def test_a_password_that_is_the_projects_name_is_left_in_its_paths():
    assert masked("bookshop/cart.py", DB_PASSWORD="bookshop", PWD="/src/bookshop") == "bookshop/cart.py"
    assert masked(TOKEN, DB_PASSWORD=TOKEN, A_COPY=TOKEN) == "***"


def test_the_words_in_a_secret_are_not_secret():
    text = "django-insecure mode for development... test..."

    assert masked(text, SECRET_KEY=f"django-insecure-{TOKEN}", API_KEY=f"test-development-{TOKEN}") == text


@pytest.mark.parametrize(
    ("value", "password"),
    [
        (f"postgresql://ann:{TOKEN}@db/shop", TOKEN),
        (f"redis://:{TOKEN}@db:6379/0?owner=a@b", TOKEN),
        ("amqp://ann:p@s/w#1x@db", "p@s/w#1x"),
        ("mysql://ann:p%40s%2F1x@db", "p@s/1x"),
        (f"https://{TOKEN * 2}@errors.example.com/1", TOKEN * 2),
        (f"https://example.com/?a=1&access_token={TOKEN}&b=2", TOKEN),
        (f"host=db password={TOKEN} port=1", TOKEN),
        (f"http://a:1/ http://ann:{TOKEN}@b/ http://bob:other123@c/", TOKEN),
    ],
)
def test_a_password_inside_any_variable_is_masked_by_itself_too(value, password):
    assert masked(f"login({password!r}) on db", TARGET=value) == "login('***') on db"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("test_a[postgresql://postgres:postgres@db/x]", "test_a[postgresql://postgres:***@db/x]"),
        ("redis://:p@ss@db and a@b.org", "redis://:***@db and a@b.org"),
        ("'https://ann:hunte...example.com'", "'https://ann:***...example.com'"),
        ("https://ghp_0123456789abcdefghij@example.com", "https://***@example.com"),
        ("https://example.com/?page=2&api_key=0123abcd&x=1", "https://example.com/?page=2&api_key=***&x=1"),
        ("http://localhost:8000/users/a@b.org", None),
        ("http://localhost:80...ers", None),
        ("['http://localhost:8000','a@b.org']", None),
        ("ssh://git@example.com:22/shop", None),
        ("https://example.com/?page_token=2", None),
        ('url = f"postgresql://{user}:{password}@{host}"', None),
    ],
)
def test_a_url_loses_its_password_wherever_it_comes_from(text, expected):
    assert masked(text) == (expected or text)


SPELLINGS = [
    *(str, repr, ascii, json.dumps, quote, quote_plus),
    lambda value: repr(value.encode()),
    lambda value: repr(repr(value)),
    lambda value: value.encode("unicode_escape").decode(),
    lambda value: value.encode().decode("latin-1"),
]


@quick
@given(st.text(string.punctuation + "é€\n\t ", min_size=1, max_size=4), st.sampled_from(SPELLINGS))
def test_a_secret_is_masked_however_python_spells_it(odd, spell):
    secret = f"Zq7{odd}vK2{odd}mX9"

    text = masked(f"<{spell(secret)}>", API_TOKEN=secret)

    assert text.count("***") == 1
    assert not any(part in text for part in ("Zq7", "vK2", "mX9"))


@quick
@given(st.integers(0, 20), st.integers(8, 20), st.integers(0, 9))
def test_a_piece_of_a_secret_is_masked_wherever_it_stands(start, length, indent):
    secret = "Zq7vK2mXp9Lw4TbR8nYc3HdF6jGs1VeA5uQi0OkW"

    assert masked(f"{' ' * indent}- {secret[start : start + length]}", API_TOKEN=secret) == f"{' ' * indent}- ***"


@quick
@given(st.lists(st.sampled_from([TOKEN, TOKEN[:5], "...", "://", "a:b", "@", " ", "***"]), max_size=9).map("".join))
def test_masking_again_changes_nothing(text):
    secrets = Secrets.of({"API_TOKEN": TOKEN})

    assert TOKEN not in secrets.mask(text)
    assert secrets.mask(secrets.mask(text)) == secrets.mask(text)


def test_nothing_of_a_secret_is_left_in_what_pytest_prints(make_project):
    environment = {
        "API_TOKEN": "Zq7vK2mXp9Lw4TbR8nYc3HdF6jGs1VeA5uQi0OkW" + "Qx2Jz5Wv8Kq3Xj6Zw9Vk4Qz7",
        "DATABASE_URL": "postgresql://ann:Jx4\\é'Wz7Kv@db.invalid/shop",
        "SIGNING_KEY": "-----BEGIN KEY-----\nXw3Zk8Qv5Jq2Kz9Wx6Vj1\nVz8Xq1Jk4Wq7Zx0Kj3Qw6\n-----END KEY-----",
    }
    tests = f"""
        import os
        import pytest

        @pytest.mark.parametrize("value", [os.environ[name] for name in {list(environment)}])
        class TestAll:
            def test_other(self, value): assert value == "other"
            def test_near(self, value): assert value == value[:-1]
            def test_shifted(self, value): assert "-" * 50 + value == "-" * 50 + value[1:]
            def test_in(self, value): assert "x" in [value, {{"key": value.encode()}}]
            def test_raises(self, value): raise KeyError(value)
    """
    output = make_project({"test_all.py": tests}).run(sys.executable, "-m", "pytest", env=environment).stdout
    random_parts = [environment["API_TOKEN"], "Jx4\\", "Wz7Kv", *environment["SIGNING_KEY"].split("\n")[1:3]]
    pieces = {part[start : start + 4] for part in random_parts for start in range(len(part) - 3)}

    text = Secrets.of(environment).mask(output)

    assert "15 failed" in text and "db.invalid/shop" in text
    assert all(piece in output for piece in pieces)
    assert [line for line in text.splitlines() if any(piece in line for piece in pieces)] == []
