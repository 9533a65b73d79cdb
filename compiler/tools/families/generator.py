"""The generator of a family: one program, on the standard library alone, that reads 1^n and prints C_n."""

from pprint import pformat
from textwrap import fill, indent

from reluc.backends.generator.bundle import bundle
from reluc.backends.generator.neuron_logic import NeuronLogic
from reluc.backends.generator.stream import NetworkSink, print_member
from reluc.tools.families.definition import Family
from reluc.tools.families.turing.machine import Machine

_WIDTH = 116


def generator_source(family: Family) -> str:
    roots = [print_member, NetworkSink, family.build, *([NeuronLogic] if family.of_gates else [])]
    return f"#!/usr/bin/env python3\n{_header(family)}\n\n{bundle(roots)}\n\n{_main(family)}"


def _header(family: Family) -> str:
    """Comments, so that nothing in a name or a summary can be taken for code."""
    paragraphs = [
        f"The generator of the family {family.name}, written by reluc.",
        _filled(f"The network C_n computes {family.summary}."),
        _filled(
            f"Give n >= {family.least} in unary on standard input. This program prints C_n as a reluc network file, and"
            " needs only Python 3.11 or later:"
        ),
        "    echo 11111111 | python3 this_file.py > c8.json",
    ]
    if bounds := family.bounds:
        paragraphs += [
            "For every n, C_n has",
            "\n".join(f"    {measure:<7} <= {polynomial}" for measure, polynomial in bounds.polynomials.items()),
            _filled(f"Why. {bounds.why}"),
            _filled(
                "Each gate or neuron costs time in proportion to its operands, and is printed with the next batch. So"
                " the running time is within a constant factor of these bounds, and the family is P-uniform."
            ),
        ]
    else:
        paragraphs.append(_filled("This family is NOT uniform: the length of C_n grows as 2^n, past every polynomial."))
    if "machine" in family.arguments:
        paragraphs.append(_filled("C_n is the machine's verdict only on inputs where it halts within its step bound."))
    return "\n".join(f"# {line}".rstrip() for line in "\n\n".join(paragraphs).split("\n"))


def _filled(text: str) -> str:
    return fill("".join(c if c.isprintable() else " " for c in text), _WIDTH, break_on_hyphens=False)


def _main(family: Family) -> str:
    constants = "".join(f"{name.upper()} = {_literal(value)}\n" for name, value in family.arguments.items())
    arguments = ["NeuronLogic(sink)" if family.of_gates else "sink", "n", *map(str.upper, family.arguments)]
    return (
        f"# ---- this family ----\n\n{constants}\n\n"
        f"def build(sink: NetworkSink, n: int) -> None:\n    {family.build.__name__}({', '.join(arguments)})\n\n\n"
        f'if __name__ == "__main__":\n    print_member({family.name!r}, {family.least}, build)\n'
    )


def _literal(value: int | Machine) -> str:
    if not isinstance(value, Machine):
        return repr(value)
    fields = (
        f"{name}=" + indent(pformat(field, width=_WIDTH - 8, sort_dicts=False), " " * (len(name) + 1)).lstrip() + ",\n"
        for name, field in value._asdict().items()
    )
    return f"Machine(\n{indent(''.join(fields), '    ')})"
