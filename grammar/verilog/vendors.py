"""The simulation models of FPGA vendors' primitives that the package pyosys ships."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from reluc.grammar.source import Source
from reluc.ir.errors import RelucError, suggestion

# Each vendor's files, under pyosys's folder "share". An undefined cell is looked for in this order.
VENDORS: Final = {
    "xilinx": ("xilinx/cells_sim.v",),
    "ice40": ("ice40/cells_sim.v",),
    "ecp5": ("ecp5/cells_sim.v",),
    "nexus": ("nexus/cells_sim.v",),
    "machxo2": ("lattice/cells_sim_xo2.v",),
    "intel": tuple(f"intel/{family}/cells_sim.v" for family in ("cycloneiv", "cycloneive", "cyclone10lp", "max10")),
    "intel_alm": tuple(f"intel_alm/common/{part}_sim.v" for part in ("alm", "dff", "dsp", "mem", "misc")),
    "gowin": ("gowin/cells_sim.v",),
    "achronix": ("achronix/speedster22i/cells_sim.v",),
    "analogdevices": ("analogdevices/cells_sim.v",),
    "anlogic": ("anlogic/cells_sim.v",),
    "efinix": ("efinix/cells_sim.v",),
    "gatemate": ("gatemate/cells_sim.v",),
    "microchip": ("microchip/cells_sim.v",),
    "nanoxplore": ("nanoxplore/cells_sim.v",),
    "quicklogic": ("quicklogic/common/cells_sim.v", "quicklogic/pp3/cells_sim.v"),
    "sf2": ("sf2/cells_sim.v",),
    "yosys": ("simcells.v", "simlib.v"),
}


def _share() -> Path | None:
    package = find_spec("pyosys")
    return Path(package.origin).with_name("share") if package and package.origin else None


def vendor_sources(vendor: str) -> list[Source]:
    if vendor.lower() not in VENDORS:
        raise RelucError(f'the vendor "{vendor}" is none of {", ".join(VENDORS)}{suggestion(vendor, VENDORS)}')
    if not (share := _share()):
        raise RelucError("--cells takes its models from the package pyosys, which is not installed")
    return [Source.open(share / name) for name in VENDORS[vendor.lower()]]


def vendor_hint(module: str) -> str:
    """Part of the message about an undefined module, if it is a vendor's primitive."""
    share, header = _share(), re.compile(rb"module\s+%b[\s(#]" % re.escape(module.encode()))
    folders = {vendor: {(share / name).parent for name in names} for vendor, names in VENDORS.items() if share}
    vendors = [
        vendor
        for vendor, places in folders.items()
        if any(header.search(path.read_bytes()) for folder in places for path in folder.glob("*sim*.v*"))
    ]
    return f", its vendor's primitives with {' or '.join(f'--cells {name}' for name in vendors)}" * bool(vendors)
