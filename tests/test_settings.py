import json
import os
import re
import tomllib
from pathlib import Path

import pytest

from photodrop.cli.layers import LayeredSettings
from photodrop.settings import known_keys
from photodrop.settings.values import SettingsError

EXAMPLE = Path(__file__).parents[1] / "config/photodrop.toml"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PHOTODROP_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def load(tmp_path):
    def load(text="", **flags):
        file = tmp_path / "photodrop.toml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return LayeredSettings(file, flags).settings

    return load


def test_flags_beat_variables_which_beat_the_file_which_beats_the_defaults(load, monkeypatch):
    monkeypatch.setenv("PHOTODROP_WORKERS__MAX", "6")
    monkeypatch.setenv("PHOTODROP_WORKERS__MIN", "2")
    text = "[workers]\nmax = 5\nmin = 1\nidle_seconds = 9"
    workers = load(text, **{"workers.max": 7, "http.listen": None}).workers
    assert (workers.max, workers.min, workers.idle_seconds, workers.timeout_seconds) == (
        7,
        2,
        9,
        120,
    )


def test_changing_one_rendition_keeps_the_others(load, monkeypatch):
    monkeypatch.setenv("PHOTODROP_RENDITIONS__LOW__SIZE", "[800, 600]")
    monkeypatch.setenv("PHOTODROP_RENDITIONS__HIGH__UNDERSHOOT", "2.5%")
    renditions = load("[renditions.thumb]\nquality = 70").renditions
    assert {name: (r.size, r.quality, r.undershoot) for name, r in renditions.items()} == {
        "high": ((2048, 2048), 85, 0.025),
        "low": ((800, 600), 85, 0),
        "thumb": ((320, 320), 70, 0),
        "video": ((1920, 1920), 85, 0),
    }


def test_paths_are_taken_as_a_person_means_them(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.chdir("/")
    settings = load('drop = "photos/"\noutput = "~/out"', state="state")
    assert settings.drop == tmp_path / "photos"
    assert (settings.output, settings.state) == (Path("/home/someone/out"), Path("/state"))


def test_a_file_saved_by_notepad_is_the_same_file(load):
    text = EXAMPLE.read_text()
    assert dict(load("\ufeff" + text.replace("\n", "\r\n"))) == dict(load(text))


def test_the_example_shows_every_setting_with_its_real_default(load):
    text = EXAMPLE.read_text()
    assert dict(load(re.sub(r"(?m)^#(?=\w)", "", text))) == dict(load(text))
    for key in known_keys():
        assert re.search(rf"(?m)^(# ?)?{key.rpartition('.')[2]} = ", text), key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("outpt = 'x'", "outpt is not a setting; did you mean output?"),
        ("[worker]\nmax = 1", "worker is not a setting"),
        ("[renditions.low]\nqualty = 1", "did you mean renditions.low.quality?"),
        ("[renditions.web]\nquality = 1", "renditions.web.size is required"),
        ("[renditions.'../up']\nsize = 1", "renditions.../up is wrong"),
        ("[renditions.low]\nsize = [1, 2, 3]", "renditions.low.size is wrong"),
        ("[renditions.low]\nsize = 0", "renditions.low.size is wrong"),
        ("[renditions.low]\nundershoot = 2.5", "renditions.low.undershoot is wrong"),
        ("[queue]\ncapacity = 'many'", "queue.capacity is wrong"),
        ("[queue]\ncapacity = true", "queue.capacity is wrong: it should be a number"),
        ("min_free = 'lots'", 'min_free is wrong: it should be a size such as "5GB"'),
        ("min_free = '1,5GB'", "min_free is wrong"),
        ("min_free = '101%'", "min_free is wrong"),
        ("min_free = 5", "min_free is wrong"),
        ("min_free = true", "min_free is wrong"),
        ("[queue]\nbackfill_hours = '22-7'", "queue.backfill_hours is wrong"),
        ("[queue]\nbackfill_hours = '25:00-07:00'", "queue.backfill_hours is wrong"),
        ("[queue]\nbackfill_hours = '07:00-07:00'", "two different times"),
        ("[hooks]\non = ['done']", "each hook is a table, written [[hooks]]"),
        ("[[hooks]]\non = ['done']", "either a command or a url"),
        ("[[hooks]]\non = ['done']\ncommand = 'echo hi'", "it should be a list, as no shell"),
        ("[[hooks]]\non = ['done']\nurl = 'file:///etc/passwd'", "starts with http://"),
        ("[[hooks]]\non = ['ready']\ncommand = ['true']", "hooks.on is wrong"),
        ("[cluster]\naddress = 'desktop'", "such as tcp://desktop:8786"),
        ("[cluster]\naddress = 'tcp://a:1'\ntls_key = 'k'", "has to start with tls://"),
        ("workers = 2", "it should be a table, written [workers]"),
        ("[workers]\nmin = 3\nmax = 2", "workers.min (3) is above workers.max (2)"),
        ("[workers]\nmemory_budget = 'lots'", "workers.memory_budget is wrong"),
        ("[watch]\nsettle_seconds = nan", "watch.settle_seconds is wrong"),
        ("[watch]\non_delete = 'trash'", "it should be 'remove' or 'keep' (it is 'trash')"),
        ("[http]\nlisten = 8470", "http.listen is wrong: it should be HOST:PORT"),
        ("[http]\ndrop = 'a'", "drop belongs above the first [table]"),
        ("capacity = 5", "capacity belongs under [queue]"),
        ("[rules]\npattern = 'a'", "each rule is a table, written [[rules]]"),
        ("[[rules]]\npattern = 'a'", "a rule needs a priority, or render = false"),
        ("[[rules]]\npattern = '!a'\nrender = false", "can match nothing"),
        ("[[rules]]\npattern = 'a'\npriority = 'viewing'", "rules.priority is wrong"),
        ("drop = ''", "drop is wrong"),
        ("drop = 'a'\noutput = /srv", "at line 2"),
        ("drop = 'a'\n# café".encode("latin-1"), "not UTF-8 (at line 2)"),
        pytest.param("#" * 2_000_000, "limit of 1 MB", id="huge"),
    ],
)
def test_a_wrong_setting_is_named(load, text, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        (
            "PHOTODROP_OUTPT",
            "x",
            "PHOTODROP_OUTPT is not a setting; did you mean PHOTODROP_OUTPUT?",
        ),
        ("PHOTODROP_WORKERS_MAX", "1", "did you mean PHOTODROP_WORKERS__MAX?"),
        ("PHOTODROP_DROP__X", "1", "PHOTODROP_DROP__X is not a setting"),
        ("PHOTODROP_QUEUE__SIZE", "1", "queue.size is not a setting"),
        ("PHOTODROP_WATCH__IGNORE", "*.png", "PHOTODROP_WATCH__IGNORE should hold a list"),
        ("PHOTODROP_WORKERS", "2", "workers"),
    ],
)
def test_a_wrong_variable_is_named(load, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SettingsError, match=re.escape(message)):
        load()


def test_every_setting_can_be_given_as_a_variable(tmp_path, monkeypatch):
    (tmp_path / "all.toml").write_text(re.sub(r"(?m)^# ?(?=\w+ = |\[)", "", EXAMPLE.read_text()))
    table = tomllib.loads((tmp_path / "all.toml").read_text())
    wanted = LayeredSettings(tmp_path / "all.toml", {}).settings

    def export(name, value):
        if isinstance(value, dict):
            for key, inner in value.items():
                export(f"{name}__{key.upper()}", inner)
        else:
            monkeypatch.setenv(name, value if isinstance(value, str) else json.dumps(value))

    for key, value in table.items():
        export(f"PHOTODROP_{key.upper()}", value)
    assert dict(LayeredSettings(None, {}).settings) == dict(wanted)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# size = 0\n[renditions.high]\nsize = 9\n\n[renditions.low]\nsize = 0\n", 6),
        ("[renditions.low]\nsize = 0\n[renditions.high]\nsize = 9\n", 2),
        ("\r\n\r\nqueue.capacity = 0\r\n", 3),
        ("\nqueue = { 'capacity' = 0 }\n", 2),
        ("[watch]\nignore = [\n  'a',\n  7,\n]\n", 2),
        ("[[rules]]\npattern = 'a'\nrender = false\n[[rules]]\npattern = 'b'\nrender = 7", 6),
        ("[[rules]]\npattern = 'a'\nrender = false\n[[rules]]\nrender = false", 4),
        ("drop = 'a'\n\n[wokers]\nmax = 1", 3),
    ],
)
def test_a_mistake_comes_with_its_line(load, text, line):
    with pytest.raises(SettingsError, match=rf"photodrop.toml, line {line}: "):
        load(text)


def test_a_mistake_in_a_variable_names_the_variable(load, monkeypatch):
    monkeypatch.setenv("PHOTODROP_QUEUE__CAPACITY", "0")
    with pytest.raises(SettingsError, match=r"^PHOTODROP_QUEUE__CAPACITY: "):
        load("[queue]\ncapacity = 5")


def test_the_token_is_the_setting_or_else_the_credential_or_else_the_file(
    load, tmp_path, monkeypatch
):
    def token(text):
        return load(f"[http]\ntoken_file = 'secret'\n{text}").http.token.get_secret_value()

    with pytest.raises(SettingsError, match="cannot read the token file"):
        token("")
    (tmp_path / "secret").write_text("\n")
    with pytest.raises(SettingsError, match=r"secret: the setting http\.token is wrong"):
        token("")
    (tmp_path / "secret").write_text("\ufefffrom-file\r\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert token("") == "from-file"
    (tmp_path / "token").write_text("from-systemd\n")
    assert token("") == "from-systemd"
    assert token("token = 'from-setting'") == "from-setting"


def test_a_token_is_never_shown(load):
    with pytest.raises(SettingsError, match=r"http\.token") as raised:
        load("[http]\ntoken = 123456")
    assert "123456" not in str(raised.value)
    assert "hunter2" not in repr(load("[http]\ntoken = 'hunter2'"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("limits.max_file_size = '1,5GB'", "such as 1.5GB"),
        ("watch.ignore = ['[2024-01] trip']", r"write \["),
        ("[Workers]\nmax = 7", "did you mean workers?"),
        ("http.listen = 'http://127.0.0.1:8470'", "HOST:PORT"),
        ("http.listen = '127.0.0.1..:0'", "HOST:PORT"),
        ("drop =\N{NO-BREAK SPACE}'a'", r"drop =\xa0"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line_and_cause(load, text, cause):
    with pytest.raises(SettingsError, match=rf"line 2\b.*{re.escape(cause)}"):
        load(f"\n{text}")


@pytest.mark.parametrize("host", ["[::1]", "::", "[fe80::1%eth0]", "nas.local", "0.0.0.0"])
def test_any_kind_of_host_can_be_listened_on(load, host):
    assert load(f"http.listen = '{host}:80'").http.listen == (host.strip("[]"), 80)


def test_a_broken_line_is_not_quoted_if_it_holds_the_token(load):
    with pytest.raises(SettingsError, match="not valid TOML") as caught:
        load("[http]\ntoken = sesame")
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause", "cure"),
    [
        (r'output = "photos\renditions"', r"control character \r", "put / between folders"),
        (r'sources.mum.path = "/srv\new"', r"control character \n", "put / between folders"),
        (r'watch.ignore = ["old\trips"]', r"control character \t", "put / between folders"),
        (r'renditions.low.only = ["a\best"]', r"control character \x08", "put / between"),
        (r'library.undated = "no\name"', r"control character \n", "put / between folders"),
        (r'hooks = [{on = ["done"], command = ["bin\run"]}]', r"character \r", "put / between"),
        (r'drop = "C:\Users\me"', "a backslash starts an escape", '"/srv/photos"'),
        (r'drop = "\\nas\photos"', "a backslash starts an escape", '"/srv/photos"'),
        (r'drop = "photos\"', "a backslash starts an escape", '"/srv/photos"'),
        (r"drop = 'C:\Users\me'", "not a Linux path", '"/srv/photos"'),
        (r"drop = 'photos\drop'", "not a Linux path", '"/srv/photos"'),
        ('drop = "C:/Users/me"', "not a Linux path", '"/srv/photos"'),
        ('drop = "smb://nas/photos"', "not a Linux path", '"/srv/photos"'),
        ("drop = \u201cphotos\u201d", "curly quotes", "type straight ones"),
        ('drop = "photos\u201d', "curly quotes", "type straight ones"),
        ("http.token = \u2018sesame\u2019", "curly quotes", "type straight ones"),
        ("drop = /srv/photos  # mum\u2019s", "needs quotes", '"/srv/photos"'),
        ("watch.videos = False", "true or false", "small letters"),
        ("[log]", "twice", "merge the two"),
    ],
)
@pytest.mark.parametrize("ending", ["", "\r\n"])
def test_a_slip_of_typing_comes_with_its_line_cause_and_cure(load, text, cause, cure, ending):
    first_line = "[log]" if text == "[log]" else "# settings"
    with pytest.raises(SettingsError, match=rf"line 2\b.*{re.escape(cause)}.*{re.escape(cure)}"):
        load(f"{first_line}\n{text}{ending}")


def test_backslashes_and_curly_quotes_that_are_meant_are_kept(load):
    settings = load("drop = '/mnt/my\\x20disk/Mum\u2019s'\nwatch.ignore = ['\\[old]']")
    assert settings.drop == Path("/mnt/my\\x20disk/Mum\u2019s")
    assert settings.watch.ignore == ["\\[old]"]
