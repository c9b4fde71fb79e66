"""The docs lead somewhere, and agree with the commands' help."""

import re

import pytest
import typer.main

from byline_agents.cli import app
from tests.support.application import byline
from tests.support.brokers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = dict(typer.main.get_command(app).commands)
COMMANDS |= {f"models {name}": each for name, each in COMMANDS.pop("models").commands.items()}
REFERENCE = (ROOT / "docs/commands.md").read_text()
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def options_of(command):
    return {name for each in command.params for name in each.opts if name.startswith("--")}


def section_of(name):
    if name == "coref":
        return (ROOT / "docs/coref.md").read_text()
    opening, *sections = REFERENCE.split("\n## ")
    titles = f"{name.split()[0]}\n", "Kafka options\n"
    return "".join([opening, *(each for each in sections if each.startswith(titles))])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", PAGES[0].read_text(), re.MULTILINE)
    assert sorted(ROOT / name for name in listed) == PAGES[1:]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_documented_under_its_command(name):
    assert options_of(COMMANDS[name]) <= set(OPTION.findall(section_of(name)))


def test_the_reference_names_only_real_options_and_every_odd_variable():
    real = {"--help", "--version"}.union(*map(options_of, COMMANDS.values()))
    assert set(OPTION.findall(REFERENCE)) <= real
    for each in (each for command in COMMANDS.values() for each in command.params if each.envvar):
        usual = "BYLINE_" + each.opts[0][2:].upper().replace("-", "_")
        assert each.envvar == usual or f"`{each.envvar}`" in REFERENCE


def test_the_commands_shown_use_their_own_options():
    text = "".join(page.read_text() for page in PAGES)
    shown = re.findall(rf"\bbyline ({'|'.join(COMMANDS)})\b([^`\n#|]*)", text)
    assert {name for name, _ in shown} == set(COMMANDS)
    for name, rest in shown:
        assert set(OPTION.findall(rest)) <= options_of(COMMANDS[name]), (name, rest)


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("train", "{POSTS}..."),
        ("publish", "[POSTS]..."),
        ("trainer", "[POSTS]..."),
        ("watch", "[AUTHOR]..."),
        ("forget", "{AUTHOR}..."),
        ("models rollback", "[MODEL]"),
    ],
)
def test_help_names_arguments_plainly(command, arguments):
    shown = byline(*command.split(), "-h").stdout
    assert shown.startswith(f"Usage: byline {command} [OPTIONS] {arguments}\n")
    assert "<list" not in shown.partition("Options:")[2]
