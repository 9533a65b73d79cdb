"""An output that cannot be written is refused before the work, and before any other is written."""

from click.testing import CliRunner
from helpers import EXAMPLES

from reluc.cli import cli


def test_a_missing_folder_is_found_first(tmp_path):
    outputs = ["-o", str(tmp_path / "first.json"), "-o", str(tmp_path / "absent" / "second.json")]
    result = CliRunner().invoke(cli, ["compile", str(EXAMPLES / "full_adder.bench"), *outputs])
    assert result.exit_code == 2 and "there is no folder" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_misspelt_suffix_makes_no_folder(tmp_path):
    result = CliRunner().invoke(cli, ["family", "adder", "-n", "2", "-o", str(tmp_path / "adder.jsn")])
    assert result.exit_code == 2 and 'did you mean "json"' in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_picture_that_is_too_large_is_refused_first(tmp_path):
    outputs = [word for suffix in ("onnx", "svg", "json") for word in ("-o", str(tmp_path / f"large.{suffix}"))]
    result = CliRunner().invoke(cli, ["compile", str(EXAMPLES / "multiplier.v"), "-O0", *outputs])
    assert result.exit_code == 2 and "large.svg" in result.stderr
    assert not list(tmp_path.iterdir())
