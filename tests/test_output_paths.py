"""An output that cannot be written is refused before the work where possible, and leaves every other as it was."""

import pytest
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


def test_a_picture_that_is_too_large_leaves_no_other_output(tmp_path):
    outputs = [word for suffix in ("onnx", "svg", "json") for word in ("-o", str(tmp_path / f"large.{suffix}"))]
    result = CliRunner().invoke(cli, ["compile", str(EXAMPLES / "multiplier.v"), "-O0", *outputs])
    assert result.exit_code == 2 and "large.svg" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("refused", ["fitted.onnx", "folder.json"])
def test_a_late_refusal_keeps_the_earlier_files(tmp_path, refused):
    (tmp_path / "folder.json").mkdir()
    (tmp_path / "data.csv").write_text("0,0\n1,0.1\n3,0.7\n")
    for name in ("old.svg", "old.json"):
        (tmp_path / name).write_text("earlier work")
    before = set(tmp_path.iterdir())
    outputs = [word for name in ("old.svg", "old.json", refused) for word in ("-o", str(tmp_path / name))]
    result = CliRunner().invoke(cli, ["fit", str(tmp_path / "data.csv"), *outputs])
    assert result.exit_code == 2 and "old." not in result.stderr
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "old.svg").read_text() == (tmp_path / "old.json").read_text() == "earlier work"


def test_a_disguised_network_is_not_written_without_its_key(tmp_path):
    (tmp_path / "hidden.key.json").mkdir()
    arguments = [str(EXAMPLES / "full_adder.bench"), "--passes", "gadgets,layer,disguise"]
    result = CliRunner().invoke(cli, ["compile", *arguments, "-o", str(tmp_path / "hidden.json")])
    assert result.exit_code == 2 and "hidden.key.json" in result.stderr
    assert not (tmp_path / "hidden.json").exists()
