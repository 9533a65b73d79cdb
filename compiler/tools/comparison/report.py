"""What the page of a comparison shows."""

from collections.abc import Mapping, Sequence
from itertools import cycle

from reluc.tools.comparison.charts import COLOURS, GREY, Bar, Chart, Series, bar_chart, line_chart
from reluc.tools.comparison.page import Page, Section
from reluc.tools.comparison.results import Results
from reluc.tools.comparison.runs import REFERENCE, Sizes
from reluc.tools.comparison.tables import Table, cell, heading
from reluc.tools.comparison.views import (
    SHOWN,
    budget_sweeps,
    budget_table,
    describe_source,
    pass_table,
    side_by_side,
    suite_table,
    verdict,
)

Colours = Mapping[str, str]  # by pipeline
Entry = tuple[str, str, Sizes]  # a label and a colour for the bars of one network

_TIMES = "{:,.2f}×"
_MOST_BARS = 64
_SHARES_BLURB = f"Sizes as a share of those at {REFERENCE}, in the geometric mean; less is better."
_REFERENCE_BLURB = f"{REFERENCE} is the reference: one gadget for each gate, or a network as it came."


def report(comparison: Results) -> Page:
    labels = dict.fromkeys(run.pipeline for run in comparison.runs if run.pipeline != REFERENCE)
    colours = dict(zip(labels, cycle(COLOURS))) | {REFERENCE: GREY}
    options = [f"{name.replace('_', '-')} {value}" for name, value in comparison.options.items()]
    trade_off, checks = _trade_off(comparison, colours), _checks(comparison)
    if len(comparison.sources) > 1:
        sections = [_suite(comparison, colours), *trade_off, _suite_passes(comparison, colours), checks]
        subtitle = " · ".join([*comparison.pipelines, *options])
        return Page(f"{len(comparison.sources)} circuits", subtitle, _suite_highlights(comparison), sections)
    (source,) = comparison.sources
    sections = [_pipelines(comparison, source, colours), *trade_off, _passes(comparison, source, colours), checks]
    subtitle = " · ".join([describe_source(comparison.runs[0]), *options])
    return Page(source, subtitle, _highlights(comparison, source), sections)


def _highlights(comparison: Results, source: str) -> list[tuple[str, str]]:
    runs = [run for pipeline in comparison.pipelines if (run := comparison.run(source, pipeline)).result]
    if not runs:
        return []
    best = min(runs, key=lambda run: run.result["neurons"])
    highlights = [(f"{best.result['neurons']:,}", f"neurons with {best.pipeline}")]
    if reduction := comparison.reduction(source, best.result):
        highlights.append(_against_reference(reduction, "neurons"))
    highlights.append((f"{best.result['wires']:,}", f"wires, at depth {best.result['depth']:,}"))
    return [*highlights, (next(iter(best.result["exact_in"]), "rationals"), "the narrowest type that is exact")]


def _suite_highlights(comparison: Results) -> list[tuple[str, str]]:
    def merit(pipeline: str) -> tuple[int, float]:
        results = comparison.results(pipeline)
        return len(results), comparison.mean_reduction(results)[0] or 0

    best = max(comparison.pipelines, key=merit)
    means = {
        measure: comparison.mean_reduction(comparison.results(best), measure)[0] for measure in ("neurons", "wires")
    }
    highlights = [_against_reference(mean, f"{measure} with {best}") for measure, mean in means.items() if mean]
    runs = [comparison.run(source, pipeline) for source in comparison.sources for pipeline in comparison.pipelines]
    done = [run for run in runs if run.result]
    highlights.append((f"{len(done):,} of {len(runs):,}", "compiled and checked"))
    return [*highlights, (f"{sum(run.result['seconds'] for run in done):,.1f} s", "of compiling in all")]


def _against_reference(reduction: float, what: str) -> tuple[str, str]:
    factor, word = (reduction, "fewer") if reduction >= 1 else (1 / reduction, "more")
    return _TIMES.format(factor), f"{word} {what} than {REFERENCE}"


def _measure_charts(prefix: str, of: str, entries: Sequence[Entry], layout: str = "{:,}") -> list[Chart]:
    """A chart for each measure, with a bar for each entry that has it."""
    charts = []
    for measure in SHOWN:
        bars = [
            Bar(label, sizes[measure], colour) for label, colour, sizes in entries if sizes.get(measure) is not None
        ]
        if bars:
            charts.append(bar_chart(f"{prefix}-{heading(measure)}", heading(measure) + of, bars, layout))
    return charts


def _pass_charts(number: int, pipeline: str, reference: Sizes, steps: Sequence[Entry], layout: str) -> list[Chart]:
    """None for a single pass, which would repeat the charts of the pipelines."""
    entries = [(f"{REFERENCE} reference", GREY, reference), *steps]
    return _measure_charts(f"passes{number}", f" through {pipeline}", entries, layout) if len(steps) > 1 else []


def _shares(comparison: Results, sizes: Mapping[str, Sizes]) -> Sizes:
    """Each measure as a share of the reference's, in the mean over the sources."""
    means = {measure: comparison.mean_reduction(sizes, measure)[0] for measure in SHOWN}
    return {measure: 1 / mean for measure, mean in means.items() if mean}


def _pipelines(comparison: Results, source: str, colours: Colours) -> Section:
    entries = [(name, colours[name], comparison.run(source, name).result) for name in comparison.with_reference]
    blurb = f"The finished networks; less is better. {_REFERENCE_BLURB}"
    figures = Section("As a table", table=side_by_side(comparison, source), folded=True)
    return Section("Pipelines side by side", blurb, _measure_charts("pipelines", "", entries), parts=[figures])


def _passes(comparison: Results, source: str, colours: Colours) -> Section:
    parts = []
    for number, pipeline in enumerate(comparison.pipelines, 1):
        run = comparison.run(source, pipeline)
        steps = [(step["pass"], colours[pipeline], step) for step in run.steps]
        charts = _pass_charts(number, pipeline, comparison.run(source, REFERENCE).result, steps, "{:,}")
        parts.append(Section(pipeline, verdict(run), charts, pass_table(comparison, run)))
    blurb = "Gates while it is a circuit; after that, the network that the compile would give if it stopped there."
    return Section("Pass by pass", blurb, parts=parts)


def _suite(comparison: Results, colours: Colours) -> Section:
    entries = []
    for pipeline in comparison.with_reference:
        results = comparison.results(pipeline)
        total = len(comparison.results(REFERENCE))
        label = f"{pipeline} ({len(results)} of {total})" if len(results) < total else pipeline
        entries.append((label, colours[pipeline], _shares(comparison, results)))
    parts = [Section("Every circuit", "Choose a heading to sort by it.", table=suite_table(comparison, brief=True))]
    if charts := _circuit_charts(comparison, colours):
        parts.append(Section("Circuit by circuit", f"How many times fewer neurons than at {REFERENCE}.", charts))
    blurb = f"{_SHARES_BLURB} {_REFERENCE_BLURB}"
    return Section("Pipelines side by side", blurb, _measure_charts("pipelines", "", entries, "{:.0%}"), parts=parts)


def _circuit_charts(comparison: Results, colours: Colours) -> list[Chart]:
    """A chart for each pipeline, all on one scale."""
    bars = {
        pipeline: [
            Bar(source, reduction, colours[pipeline])
            for source, result in comparison.results(pipeline).items()
            if (reduction := comparison.reduction(source, result))
        ]
        for pipeline in comparison.pipelines
    }
    longest = max((bar.value for own in bars.values() for bar in own), default=0)
    return [
        bar_chart(f"circuits{number}", f"times fewer neurons with {pipeline}", own, _TIMES, longest)
        for number, (pipeline, own) in enumerate(bars.items(), 1)
        if 0 < len(own) <= _MOST_BARS
    ]


def _suite_passes(comparison: Results, colours: Colours) -> Section:
    parts = []
    for number, pipeline in enumerate(comparison.pipelines, 1):
        runs = {source: comparison.run(source, pipeline) for source in comparison.results(pipeline)}
        steps = [
            (alike[0]["pass"], colours[pipeline], _shares(comparison, dict(zip(runs, alike, strict=True))))
            for alike in zip(*(run.steps for run in runs.values()), strict=False)
        ]
        charts = _pass_charts(number, pipeline, dict.fromkeys(SHOWN, 1), steps, "{:.0%}")
        tables = [Section(run.source, describe_source(run), table=pass_table(comparison, run)) for run in runs.values()]
        parts.append(Section(pipeline, charts=charts, parts=[Section("For each circuit", parts=tables, folded=True)]))
    return Section("Pass by pass", _SHARES_BLURB, parts=parts)


def _trade_off(comparison: Results, colours: Colours) -> list[Section]:
    sweeps = budget_sweeps(comparison)
    parts = []
    for number, (source, runs) in enumerate(sweeps.items(), 1):
        met = [run for run in runs if run.result]
        if all(run.pipeline != REFERENCE for run in met) and (reference := comparison.run(source, REFERENCE)).result:
            met.insert(0, reference)
        lines = []
        for pipeline in dict.fromkeys(run.pipeline for run in met):
            own = [run for run in met if run.pipeline == pipeline]
            points = [(run.result["p_size"], run.result["neurons"]) for run in own]
            lines.append(Series(pipeline, colours[pipeline], points, [run.budget or "" for run in own]))
        name = f"budgets{number}" if len(sweeps) > 1 else "budgets"
        charts = (
            [line_chart(name, f"{source}, by precision budget", "p-size (bits)", "neurons", lines)] if lines else []
        )
        parts.append(Section("", charts=charts, table=budget_table(runs, brief=True)))
    blurb = (
        "A wider weight can do the work of many neurons, but p-size counts every bit of it. "
        "Each point is one compile, marked with its precision budget in bits: float32 has 24, and float64 has 53."
    )
    return [Section("Neurons against p-size", blurb, parts=parts)] if parts else []


def _checks(comparison: Results) -> Section:
    rows = [
        [cell(run.source), cell(run.pipeline), cell(verdict(run)), cell(", ".join(run.result.get("exact_in", ())))]
        for run in comparison.runs
        if not run.budget
    ]
    blurb = "What stands behind each finished network, and the float types in which it is proved to be exact."
    table = Table(["source", "pipeline", "check", "exact in"], rows, sortable=True)
    return Section("How each result was checked", blurb, table=table)
