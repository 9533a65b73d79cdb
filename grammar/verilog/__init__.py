"""Verilog: our own grammar for the dataflow subset, and Yosys for the rest."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.grammar.verilog.dataflow import read_dataflow
from reluc.grammar.verilog.parameters import parameter_texts
from reluc.grammar.verilog.program import Program
from reluc.grammar.verilog.syntax import BeyondSubset
from reluc.ir.circuit import Circuit


def read_verilog(sources: Sequence[Source], options: ReadOptions) -> Circuit:
    program = Program(sources, options)
    parameters = parameter_texts(options.parameters)
    suffixes = [source.name.lower().removesuffix(".gz").rpartition(".")[2] for source in sources]
    system_verilog = "sv" in (*suffixes, (options.format or "").lower().lstrip("."))
    try:
        if options.liberty:
            raise BeyondSubset("--liberty", 0)
        if system_verilog:
            raise BeyondSubset("SystemVerilog", 0)
        return replace(read_dataflow(program, parameters), reader="verilog")
    except BeyondSubset as beyond:
        if find_spec("pyosys") is None:
            cause = f"{beyond.construct} needs Yosys, and the package pyosys is not installed"
            if beyond.line:
                raise program.error(cause, beyond.line, beyond.word) from None
            raise sources[0].error(cause) from None
    from reluc.grammar.verilog.yosys import read_with_yosys

    return replace(read_with_yosys(program, parameters, options.liberty, system_verilog), reader="yosys")
