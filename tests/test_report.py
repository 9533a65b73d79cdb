import html
import json
import os
import re
import subprocess
from dataclasses import replace

import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, needs_program, random_circuit

import reluc
from reluc.cli import cli
from reluc.tools.comparison.forms import Comparison
from reluc.tools.comparison.runs import Run

ODD_NAME = "<img src=x>$a_$"

# Loads the page in frames of two widths, sorts its first sortable table by neurons, and prints what it finds.
PROBE = """<body><pre></pre><script>
const found = {};
function probe(frame) {
  const page = frame.contentDocument, table = page.querySelector("table[data-sortable]");
  const heading = [...table.tHead.rows[0].cells].find(cell => cell.textContent == "neurons");
  const sorted = () => {
    heading.querySelector("button").click();
    return [...table.tBodies[0].rows].map(row => row.cells[heading.cellIndex].textContent);
  };
  const charts = [...page.querySelectorAll(".charts svg")].map(chart => chart.getBoundingClientRect());
  found[frame.width] = {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    narrowest: Math.min(...charts.map(chart => chart.width)),
    columns: new Set(charts.slice(0, 6).map(chart => chart.left)).size,
    up: sorted(),
    down: sorted(),
    images: page.images.length,
    fetched: frame.contentWindow.performance.getEntriesByType("resource").length,
    names: [...page.querySelectorAll("td, svg text")].map(element => element.textContent),
  };
  document.querySelector("pre").textContent = JSON.stringify(found);
}
</script>FRAMES"""


@pytest.fixture(scope="module")
def suite():
    circuits = [random_circuit(seed, 7, gates) for seed, gates in ((2, 60), (3, 15), (4, 150))]
    circuits[0] = replace(circuits[0], interface=replace(circuits[0].interface, name=ODD_NAME))
    return reluc.compare(circuits, "absent.bench", passes=["map,gadgets", "table(style=paper)"], budgets="auto", jobs=0)


@pytest.fixture(scope="module")
def page(suite, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "page.html"
    suite.save(path)
    return path.read_text("utf-8")


def test_the_page_is_self_contained(page):
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="|url\()([^")]+)', page)) <= {f"#{name}" for name in ids}
    for title in ("Pipelines side by side", "Neurons against p-size", "Pass by pass", "How each result was checked"):
        assert f"<h2>{title}</h2>" in page


@needs_program("chromium")
def test_the_page_fits_and_sorts_in_a_browser(suite, page, tmp_path):
    frames = (
        f'<iframe width={width} onload="probe(this)" srcdoc="{html.escape(page)}"></iframe>' for width in (1280, 375)
    )
    (tmp_path / "probe.html").write_text("<meta charset=utf-8>" + PROBE.replace("FRAMES", "".join(frames)), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    browser = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*browser, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=120, check=True)
    found = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom.stdout.decode())[1]))

    runs = [suite.run(source, pipeline) for source in suite.sources for pipeline in suite.pipelines]
    neurons = [f"{count:,}" for count in sorted(run.result["neurons"] for run in runs if run.result)]
    assert neurons != sorted(neurons), "sorting as text would pass"
    assert (found["1280"]["columns"], found["375"]["columns"]) == (3, 1)
    for view in found.values():
        assert (view["overflow"], view["images"], view["fetched"]) == (0, 0, 0)
        assert view["narrowest"] > 280
        assert (view["up"], view["down"]) == ([*neurons, "", ""], [*reversed(neurons), "", ""])
        assert view["names"].count(ODD_NAME) > 2


def test_the_command_writes_a_page_and_a_file_for_each_chart(tmp_path):
    arguments = [EXAMPLES / "full_adder.bench", "--passes=gadgets", "-j0", "--html", tmp_path / "page.html"]
    result = CliRunner().invoke(cli, ["compare", *map(str, arguments), "--chart", str(tmp_path / "{}.svg")])
    assert result.exit_code == 0
    charts = {path.stem for path in tmp_path.glob("*.svg")}
    assert {"pipelines-neurons", "pipelines-p-size", "budgets"} <= charts
    assert (tmp_path / "page.html").read_text("utf-8").count('<svg role="img"') == len(charts)
    assert ">table<" in (tmp_path / "budgets.svg").read_text("utf-8")


def test_a_comparison_with_no_result_still_shows_itself(tmp_path):
    failed = Run("x", "-O0", circuit={"gates": 1}, error="too <large>", status=2)
    comparison = Comparison([failed], ["-O0"], {})
    fragment = comparison._repr_html_()
    assert "failed: too &lt;large&gt;" in fragment
    assert "<style" not in fragment and "<script" not in fragment
    with pytest.raises(reluc.RelucError, match="no result to chart"):
        comparison.save(tmp_path / "charts.png")
