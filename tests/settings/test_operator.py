import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from bot.errors import BadUsage
from bot.settings.operator import OperatorSettings, load_operator


def new_key():
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(
        Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()
    ).decode()


@pytest.fixture(scope="module")
def pem():
    return new_key()


@pytest.fixture
def load(tmp_path):
    def load(**variables):
        named = {f"AUTOLOOP_{name}": value for name, value in variables.items()}
        return load_operator({"AUTOLOOP_HOME": str(tmp_path)} | named)

    return load


def test_a_first_start_makes_a_private_home_and_leaves_github_off(tmp_path):
    environ = {"AUTOLOOP_HOME": str(tmp_path / "new/home")}

    operator = load_operator(environ)

    assert operator == OperatorSettings(tmp_path / "new/home", environ=environ)
    assert operator.home.stat().st_mode & 0o777 == 0o700


def test_every_variable_is_read(load, pem):
    operator = load(
        APP_ID="12",
        PRIVATE_KEY=pem,
        WEBHOOK_SECRET="hush",
        GITHUB_API_URL="https://git.example.com/api/v3/",
        POLL_SECONDS="30",
        PUBLIC_URL="https://bot.example.com/",
        DATABASE_URL="postgresql://bot:pass%40word@db/bot",
        SANDBOX="None",
        PRIVATE_HOSTS="Staging.internal, 10.0.0.0/8,[::1],",
        SHADOW="1",
        SECRET_SHOP="shop-secret",
    )

    assert (operator.app_id, operator.private_key, operator.poll_seconds) == (12, pem, 30)
    assert operator.github_api_url == "https://git.example.com/api/v3"
    assert operator.public_url == "https://bot.example.com"
    assert (operator.sandbox, operator.shadow) == ("none", True)
    assert operator.private_hosts == ("staging.internal", "10.0.0.0/8", "::1")
    assert operator.secrets() >= {pem.strip(), "hush", "pass@word", "shop-secret"}
    assert not any(secret in repr(operator) for secret in operator.secrets())


def test_ordinary_variables_are_no_secrets(tmp_path):
    names = ["PATH", "PWD", "SSH_AUTH_SOCK", "MAX_THINKING_TOKENS", "TOKEN_FILE", "KEYBOARD"]
    environ = dict.fromkeys(names, "long enough") | {"AUTOLOOP_HOME": str(tmp_path)}

    assert load_operator(environ | {"OPENAI_API_KEY": "sk-12345678"}).secrets() == {"sk-12345678"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dotenv_is_read_as_people_save_it(tmp_path, load, pem, encoding):
    text = f"""# ours
export AUTOLOOP_APP_ID = 12  # the App
AUTOLOOP_PRIVATE_KEY="{pem}"
AUTOLOOP_WEBHOOK_SECRET=a#b${{HOME}}=
"""
    (tmp_path / ".env").write_text(text, encoding, newline="\r\n")

    operator = load()

    assert (operator.app_id, operator.private_key) == (12, pem)
    assert operator.webhook_secret == "a#b${HOME}="


def test_the_environment_wins_over_dotenv_unless_it_is_empty(tmp_path, load):
    (tmp_path / ".env").write_text("AUTOLOOP_POLL_SECONDS=5\nAUTOLOOP_SHADOW=1\nOTHER=x\n")

    operator = load(POLL_SECONDS="9", SHADOW="")

    assert (operator.poll_seconds, operator.shadow, operator.environ["OTHER"]) == (9, True, "x")


def test_a_key_pasted_into_dotenv_without_quotes_names_the_line(tmp_path, load, pem):
    (tmp_path / ".env").write_text(f"A=1\n\nAUTOLOOP_PRIVATE_KEY={pem}")

    with pytest.raises(BadUsage, match=r"\.env, line 4: write NAME=value, and put quotes"):
        load()


def test_the_key_may_be_on_one_line_or_in_a_file(tmp_path, load, pem):
    (tmp_path / "app.pem").write_text(pem, newline="\r\n")

    assert load(PRIVATE_KEY=pem.replace("\n", "\\n")).private_key == pem
    assert load(PRIVATE_KEY_PATH=str(tmp_path / "app.pem")).private_key == pem
    assert load(PRIVATE_KEY_PATH="app.pem").private_key == pem
    with pytest.raises(BadUsage, match="different keys"):
        load(PRIVATE_KEY_PATH="app.pem", PRIVATE_KEY=new_key())


def test_every_mistake_is_named_at_once(load):
    with pytest.raises(BadUsage) as error:
        load(APP_ID="12", SANDBOX="docker", POLL_SECONDS="often")

    named = [line.split()[0] for line in str(error.value).splitlines()]
    assert named == ["AUTOLOOP_APP_ID", "AUTOLOOP_SANDBOX", "AUTOLOOP_POLL_SECONDS"]


def test_a_misspelt_variable_gets_a_warning(load):
    assert load(SHADOWS="1", SECRET_SHOP="x", KEEP_DAYS="off").misspelt() == [
        "AUTOLOOP_SHADOWS is not a setting. Did you mean `AUTOLOOP_SHADOW`?"
    ]


def test_a_blank_webhook_secret_counts_as_none(load):
    assert load(WEBHOOK_SECRET=" ").webhook_secret is None


@pytest.mark.parametrize(
    ("name", "value", "told"),
    [
        ("APP_ID", "Iv1.hunter2", "must be a number"),
        ("APP_ID", "12", "private key is not"),
        ("PRIVATE_KEY", "-----BEGIN RSA PRIVATE KEY-----\nhunter2", "whole .pem file"),
        ("PRIVATE_KEY_PATH", "-----BEGIN RSA PRIVATE KEY-----\nhunter2", "must be a path"),
        ("PRIVATE_KEY_PATH", "missing.pem", "No such file"),
        ("GITHUB_API_URL", "git.example.com", "https://"),
        ("PUBLIC_URL", "https://me:hunter2@example.com", "user name or a password"),
        ("POLL_SECONDS", "nan", "must be a duration"),
        ("DATABASE_URL", "mysql://me:hunter2@db/bot", "postgresql://"),
        ("DATABASE_URL", "postgresql://me:[hunter2@db/bot", "postgresql://"),
        ("SANDBOX", "docker", "bubblewrap or none"),
        ("PRIVATE_HOSTS", "db,http://staging", "entry 2"),
        ("PRIVATE_HOSTS", "10.0.0.256", "entry 1"),
        ("SHADOW", "maybe", "true or false"),
        ("KEEP_DAYS", "0", "number of days"),
        ("LOG_FORMAT", "xml", "text or json"),
        ("HOME", __file__, "can't be made a folder"),
    ],
)
def test_a_wrong_variable_is_named_and_no_secret_is_shown(load, name, value, told):
    with pytest.raises(BadUsage) as error:
        load(**{name: value})

    assert str(error.value).startswith(f"AUTOLOOP_{name}")
    assert told in str(error.value)
    assert "hunter2" not in str(error.value)
