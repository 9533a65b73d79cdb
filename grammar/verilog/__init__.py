"""Verilog: our own grammar for the dataflow subset, and slang's for the rest."""

from collections.abc import Sequence
from dataclasses import replace

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.grammar.verilog.dataflow import read_dataflow
from reluc.grammar.verilog.parameters import parameter_texts
from reluc.grammar.verilog.program import Program
from reluc.grammar.verilog.syntax import BeyondSubset
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError


def read_verilog(sources: Sequence[Source], options: ReadOptions) -> Circuit:
    program = Program(sources, options)
    parameters = parameter_texts(options.parameters)
    suffixes = [source.name.lower().removesuffix(".gz").rpartition(".")[2] for source in sources]
    system_verilog = "sv" in (*suffixes, (options.format or "").lower().lstrip("."))
    mistake = None
    if not system_verilog:
        try:
            return replace(read_dataflow(program, parameters), reader="verilog")
        except BeyondSubset as beyond:
            mistake = beyond.mistake
        except RelucError as error:
            # This route stops at the second driver of a net, before it sees that they can be off.
            if "two drivers" not in error.cause or not program.mentions_z:
                raise
    from reluc.grammar.verilog.slang import read_with_slang

    return replace(read_with_slang(program, parameters, mistake), reader="slang")
