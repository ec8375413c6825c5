"""The manual's links lead somewhere, and photodrop accepts its examples of settings."""

import os
import re
import signal
import textwrap
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pytest
import typer

from photodrop.cli.app import app
from photodrop.cli.layers import LayeredSettings
from photodrop.cli.wiring import make_config, make_hooks
from photodrop.settings import Settings, known_keys
from photodrop.settings.values import SettingsError
from tests.inbox.shelf import Shelf, shot
from tests.rig import Rig, all_sizes, identities

ROOT = Path(__file__).resolve().parents[1]
README, SETTINGS_FILE = ROOT / "README.md", ROOT / "config/photodrop.toml"
PAGES = [README, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)

# Where a sentence names a key without its section, the key is tried in each of these.
SECTIONS = [
    "{}",
    "[workers]\n{}",
    "[watch]\n{}",
    "[http]\n{}",
    "[library]\n{}",
    "[renditions.high]\n{}",
    "[renditions.video]\n{}",
    "[sources.one]\npath = '/one'\n{}",
    "[[rules]]\npattern = '/one'\n{}",
    "[[rules]]\npattern = '/one'\nrender = false\n{}",
    "[[hooks]]\non = ['done']\ncommand = ['true']\n{}",
]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def code_spans(page: Path) -> list[str]:
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def links(page: Path) -> Iterator[tuple[Path, str]]:
    """The file and the anchor of each link within the repository."""
    for link in re.findall(r"\]\(([^)]+)\)", prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def settings_blocks(page: Path) -> Iterator[str]:
    """The TOML blocks, and what the shell blocks write into the service's settings file."""
    for language, block in BLOCK.findall(page.read_text()):
        if language == "toml":
            yield textwrap.dedent(block)
        for text in re.findall(r"photodrop\.toml [^\n]*<<'?END'?\n(.*?)^END", block, re.M | re.S):
            yield re.sub(r"\$\(new_token\)", lambda found: f"token-{found.start():016}", text)


def settings_in_sentences(page: Path) -> Iterator[str]:
    for span in code_spans(page):
        if re.match(r"[a-z_.]+ = ", span):
            yield span


def settings_in_variables(page: Path) -> list[tuple[str, str]]:
    text = page.read_text()
    in_yaml = re.findall(r"^ +(PHOTODROP_\w+): (['\"]?)(.+)\2$", text, re.M)
    in_shell = re.findall(r"(PHOTODROP_\w+)=([^\s`,]+)", text)
    return [*((name, value) for name, _, value in in_yaml), *in_shell]


def examples(find: Callable[[Path], Iterable[object]]) -> list[object]:
    found: list[object] = [
        pytest.param(example, id=f"{page.name}-{number}")
        for page in PAGES
        for number, example in enumerate(find(page), 1)
    ]
    assert found
    return found


@pytest.fixture(autouse=True)
def no_variables(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in os.environ if name.startswith("PHOTODROP_")]:
        monkeypatch.delenv(name)


def load(text: str, folder: Path) -> Settings:
    """Adds only the folders that an example takes for granted, and a token file that it names."""
    (token := folder / "token").write_text("a-token-for-the-examples")
    (file := folder / "photodrop.toml").write_text(text.replace("/etc/photodrop.token", str(token)))
    values = tomllib.loads(text)
    flags = {key: f"/{key}" for key in ("drop", "output") if key not in values}
    if values.keys() & {"library", "sources"} and "path" not in values.get("library", {}):
        flags["library.path"] = "/library"
    settings = LayeredSettings(file, flags).settings
    make_config(settings)
    make_hooks(settings)
    return settings


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page: Path) -> None:
    for file, anchor in links(page):
        assert file.exists(), file
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


def test_the_readme_links_to_every_page() -> None:
    assert {*PAGES} - {README} <= {file for file, _ in links(README)}


def test_the_pages_that_messages_and_comments_name_exist() -> None:
    files = [SETTINGS_FILE, ROOT / "systemd/photodrop.service", *ROOT.glob("daemon/**/*.py")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_command_has_a_row() -> None:
    listed = {span.split()[0] for span in code_spans(ROOT / "docs/commands.md")}
    assert {*typer.main.get_command(app).commands} <= listed


@pytest.mark.parametrize("text", examples(settings_blocks))
def test_a_block_of_settings_loads(text: str, tmp_path: Path) -> None:
    load(text, tmp_path)


@pytest.mark.parametrize("line", examples(settings_in_sentences))
def test_a_setting_in_a_sentence_loads(line: str, tmp_path: Path) -> None:
    refusals = []
    for section in SECTIONS:
        try:
            load(section.format(line), tmp_path)
        except SettingsError as error:
            refusals.append(str(error))
        else:
            return
    pytest.fail("\n".join(refusals))


@pytest.mark.parametrize("variable", examples(settings_in_variables))
def test_a_setting_in_a_variable_loads(
    variable: tuple[str, str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv(*variable)
    load("", tmp_path)


def test_the_settings_file_loads_with_all_its_examples_turned_on(tmp_path: Path) -> None:
    text = re.sub(r"(?m)^# ?(?=\w+ = |\[\S+\]$)", "", SETTINGS_FILE.read_text())
    settings = load(text, tmp_path)
    assert (len(settings.hooks), len(settings.rules), [*settings.sources]) == (2, 2, ["mum"])


@each_page
def test_every_setting_that_is_named_exists(page: Path) -> None:
    sections = "queue|workers|watch|library|cluster|limits|fast_paths|http|log"
    named = {span for span in code_spans(page) if re.fullmatch(rf"({sections})\.\w+", span)}
    assert {name for name in named if not name.endswith(".py")} <= {*known_keys()}


def test_the_recipe_for_a_slow_machine_puts_off_only_the_large_size(rig: Rig) -> None:
    section = (ROOT / "docs/recipes.md").read_text().partition("## A first import")[2]
    (config := rig.home / "slow.toml").write_text(BLOCK.findall(section)[0][1])
    for seed, name in enumerate(("opened.jpg", "unopened.jpg")):
        rig.add(name, seed=seed)
    daemon = rig.start(config=config)
    daemon.wait_until_done(2)
    assert {path.partition("/")[0] for path in rig.renditions()} == {"low", "thumb"}
    assert daemon.ask("/renditions/high/opened.jpg").status == 200
    daemon.wait_until_done(2)
    before = identities(rig.out)
    assert {*before} == all_sizes("opened.jpg", "unopened.jpg") - {"high/unopened.jpg"}

    config.write_text("")
    daemon.process.send_signal(signal.SIGHUP)
    rig.wait_for_files(all_sizes("opened.jpg", "unopened.jpg"))
    daemon.wait_until_done(2)
    assert before.items() <= identities(rig.out).items()


def test_the_example_of_a_sidecar_corrects_a_date(rig: Rig) -> None:
    ((_, sidecar),) = BLOCK.findall((ROOT / "docs/dates.md").read_text())
    shelf = Shelf(rig, rig.home / "library")
    shelf.add({"IMG_1.JPG": shot(), "IMG_1.JPG.xmp": sidecar.encode()})
    rig.once(watch__settle_seconds=0)
    assert "1987/1987-06-30/IMG_1.JPG" in shelf.filed()
