"""The shape of the project: what a wheel holds, and which way imports run."""

import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import networkx as nx
import pytest
from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
FOLDERS = PROJECT["tool"]["setuptools"]["package-dir"]


def files_in(folder):
    found = (ROOT / folder).rglob("[!.]*")
    return [path for path in found if path.is_file() and "__pycache__" not in path.parts]


def imported_by(path):
    """Each dotted name that a file imports, at any depth of its code."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def imports(folder):
    return [(path.name, name) for path in (ROOT / folder).rglob("*.py") for name in imported_by(path)]


def ours(folder):
    return [(file, name.partition(".")[2].split(".")[0]) for file, name in imports(folder) if name.startswith("reluc")]


def test_a_wheel_holds_every_file_under_one_name(tmp_path):
    for folder in FOLDERS.values():
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if not name.split("/")[0].endswith(".dist-info")}
    assert held == {
        Path(*package.split("."), path.relative_to(ROOT / folder)).as_posix()
        for package, folder in FOLDERS.items()
        for path in files_in(folder)
    }


@pytest.mark.parametrize("folder", ["ir", "grammar", "backends"])
def test_imports_run_one_way(folder):
    assert [(file, part) for file, part in ours(folder) if part not in ("ir", folder)] == []


def test_no_modules_and_no_packages_import_each_other():
    modules = {
        ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(".__init__"): path
        for package, folder in FOLDERS.items()
        for path in (ROOT / folder).rglob("*.py")
    }
    del modules["reluc"]  # which only names the others
    edges = [
        (module, name if name in modules else name.rpartition(".")[0])
        for module, path in modules.items()
        for name in imported_by(path)
        if name.startswith("reluc.")
    ]
    for parts in (2, None):
        pairs = ([".".join(name.split(".")[:parts]) for name in edge] for edge in edges)
        assert list(nx.simple_cycles(nx.DiGraph([(a, b) for a, b in pairs if a != b]))) == []


def test_the_prover_shares_no_code_with_what_it_checks():
    assert [(file, part) for file, part in ours("compiler/proof") if part in ("passes", "lowering")] == []


def test_the_dependencies_are_the_libraries_imported():
    project = PROJECT["project"]
    extras = [lines for extra, lines in project["optional-dependencies"].items() if extra != "test"]
    declared = {
        canonicalize_name(Requirement(line).name) for lines in [project["dependencies"], *extras] for line in lines
    }
    modules = {name.split(".")[0] for folder in FOLDERS.values() for _, name in imports(folder)}
    owners = packages_distributions()
    libraries = (modules - sys.stdlib_module_names - {"reluc"}) | {"pyosys"}  # whose ABC is run, and never imported
    assert {canonicalize_name(owners.get(module, [module])[0]) for module in libraries} == declared


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "reluc", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "compile" in done.stdout and "click" in loaded
    assert not loaded & {"numpy", "numba", "lark", "gmpy2", "matplotlib", "onnx"}
