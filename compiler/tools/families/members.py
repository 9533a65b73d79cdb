"""One job of a sweep: compile a member, check it, and write it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from reluc.api.model import Model
from reluc.api.sources import as_design
from reluc.backends.circuits import CIRCUIT_FORMATS, circuit_file
from reluc.backends.files import write_bytes
from reluc.flow.driver import compile
from reluc.flow.pipeline import chosen_passes
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.simulate import evaluate
from reluc.passes.disguise import Disguise
from reluc.tools.families.definition import Family
from reluc.tools.families.recipes import Request, whole_number
from reluc.tools.families.trials import describe_trials, reference_outputs, require_agreement, trials_for


def member_row(
    folder: Path, request: Request, n: int, files: Sequence[str], options: Mapping[str, Any]
) -> dict[str, Any]:
    """Write the member under each of these names, in the format of its suffix, and return its row of the manifest.

    Where only circuit files are wanted, nothing is compiled.
    """
    recipe = request.recipe()
    member = recipe.member(n)
    checks = [_check_reference(recipe.family, n, member, request.seed)] if recipe.family else []
    if request.tied:
        member = as_design(member, set=request.tied)
    row: dict[str, Any] = {"n": n, "inputs": member.input_count, "outputs": len(member.interface.outputs)}
    circuit_files = {}
    for name in files:
        if (format := Path(name).suffix[1:].lower()) in CIRCUIT_FORMATS:
            if not isinstance(member, Circuit):
                raise RelucError(f"this member of {recipe.name} is a network, and only a circuit can be .{format}")
            circuit_files[name] = circuit_file(member, format)
    network_files = [name for name in files if name not in circuit_files]
    if network_files or not files:
        model = compile(member, **_options_for(recipe.family, member, request, options))
        row |= asdict(model.stats)
        checks += [f"network {model.notes['check']}"] if "check" in model.notes else []
        for name in network_files:
            model.save(folder / name)
    for name, data in circuit_files.items():
        write_bytes(folder / name, data)
    return row | {"checked": "; ".join(checks) or "not checked", "files": list(files)}


def _options_for(
    family: Family | None, member: Circuit | Network, request: Request, options: Mapping[str, Any]
) -> dict[str, Any]:
    chosen = dict(options)
    if family and "seed" in request.parameters and "seed" not in family.arguments:
        chosen["seed"] = whole_number("seed", request.parameters["seed"])
    steps = chosen_passes(options.get("level"), options.get("passes"))
    if family and family.inner_nets and not options.get("keep") and any(isinstance(step, Disguise) for step in steps):
        chosen["keep"] = member.net_names  # none of them survives unasked, and the answer key would name no net
    return chosen


def _check_reference(family: Family, n: int, member: Circuit | Network, seed: int) -> str:
    vectors = trials_for(member, seed)
    expected = reference_outputs(family, n, vectors)
    found = evaluate(member, vectors) if isinstance(member, Circuit) else Model.of(member)(vectors)
    require_agreement(vectors, found, expected)
    return f"reference on {describe_trials(vectors)}"
