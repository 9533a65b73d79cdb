"""The manual's examples run, and its reference pages list what exists."""

import inspect
import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from dataclasses import fields
from pathlib import Path

import click
import pytest
from helpers import EXAMPLES, ROOT

import reluc
from reluc.cli import cli
from reluc.grammar.options import ReadOptions

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INSTALLS_OR_TESTS = re.compile(r"^.*\b(pip install|uv sync|uv tool|venv|pytest|ruff|mypy|\.ci/run)\b.*$", re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(name):
    return (ROOT / name).read_text("utf-8")


def run_shell(code, place):
    if shutil.which("bash") is None:
        pytest.skip("bash is not installed")
    script = INSTALLS_OR_TESTS.sub("", code).replace("uv run ", "")
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], input="", capture_output=True, text=True)
    assert done.returncode == 0, f"{place} exits {done.returncode}:\n{code}\n{done.stdout}{done.stderr}"


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    text, names = text_of(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        lines_before = text.count("\n", 0, block.start(2))
        if language == "sh":
            run_shell(code, f"{page.name}:{lines_before}")
            continue
        for optional in re.findall(r"^(?:import|from) (torch|distributed)\b", code, re.MULTILINE):
            pytest.importorskip(optional)
        exec(compile("\n" * lines_before + code, page, "exec"), names)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", text_of(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of("README.md")] == []


def test_the_measured_tables_are_those_that_the_script_regenerates():
    figures = runpy.run_path(ROOT / "benchmarks" / "figures.py")["figures"](Path(), Path())
    marked = [name for page in PAGES for name in re.findall(r"<!-- ([\w-]+) -->.*?<!-- /\1 -->", text_of(page), re.S)]
    assert sorted(marked) == sorted(figures)
    assert all((ROOT / "benchmarks" / figure.command[0]).exists() for figure in figures.values())


def test_the_command_line_page_has_exactly_the_real_options():
    """A section holds the options of its tables' first column, and those of the shared sections that it links to."""
    parts = re.split(r"^#+ (.*)\n", text_of("docs/cli.md"), flags=re.MULTILINE)
    sections = {title.lower().replace(" ", "-"): body for title, body in zip(parts[1::2], parts[2::2], strict=True)}

    def listed(section):
        cells = re.findall(r"^\| (`-.*?) \| ", sections[section], re.MULTILINE)
        return set(re.findall(r"`(-[\w-]+)", " ".join(cells)))

    context = click.Context(cli)
    commands = cli.list_commands(context)
    assert sorted(title.removeprefix("reluc-") for title in sections if title.startswith("reluc-")) == sorted(commands)
    for name in commands:
        options = [option for option in cli.get_command(context, name).params if isinstance(option, click.Option)]
        real = {flag for option in options for flag in option.opts + option.secondary_opts}
        shared = re.findall(r"\]\(#([\w-]+-options)\)", sections[f"reluc-{name}"])
        assert listed(f"reluc-{name}").union(*map(listed, shared)) == real, name


def test_the_api_page_has_every_public_name():
    page = text_of("docs/api.md")
    headings = "\n".join(re.findall(r"^### (.*)", page, re.MULTILINE))
    assert set(re.findall(r"`(\w+)", headings)) == set(reluc.__all__)
    methods = [name for name in vars(reluc.Model) if callable(getattr(reluc.Model, name)) and name[0] != "_"]
    keywords = [*inspect.unwrap(reluc.compile).__kwdefaults__, *(field.name for field in fields(ReadOptions))]
    assert [name for name in methods + keywords if not re.search(rf"`(\w+\.)?{name}\b", page)] == []
