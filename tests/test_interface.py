"""Ports as bits and as integers."""

import pytest

from reluc.ir.errors import RelucError
from reluc.ir.interface import Column, Interface, bit_positions, with_integer_ports
from reluc.ir.node_builder import NodeBuilder


def clocked(resets=(1, 0, 1)):
    builder = NodeBuilder()
    a = builder.input_bus("a", range(1, 41), signed=True)
    enable = builder.input("enable")
    builder.output_bus("y", a[:24], signed=True)
    builder.output("z", enable)
    builder.output("z", a[0])
    builder.signed_ports.add("q")
    for index, reset in enumerate(resets):
        builder.clock(builder.register(f"q[{index}]", reset), a[index])
    return builder.finish().interface


def test_each_port_is_a_column_or_named_limbs():
    ports = with_integer_ports(clocked(), 24)
    assert ports.inputs == ("a[16:1]", "a[32:17]", "a[40:33]", "enable", "q")
    assert ports.outputs == ("y", "z", "z", "next(q)")
    assert ports.input_ranges == [(0, 65535), (0, 65535), (-128, 127), (0, 1), (-4, 3)]
    assert ports.input_ports == {"a": (0, 1, 2), "enable": (3,), "q": (4,)}
    assert (ports.resets, ports.output_columns[-1]) == ((-3,), Column("next(q)", 0, 3, True))


@pytest.mark.parametrize(
    ("precision", "width", "widths"),
    [(11, 11, [11]), (11, 12, [4] * 3), (53, 54, [32, 22]), (None, 56, [56]), (200, 57, [32, 25]), (1, 2, [1, 1])],
)
def test_limbs_follow_the_precision(precision, width, widths):
    ports = with_integer_ports(Interface("", tuple(f"a[{at}]" for at in range(width)), ()), precision)
    assert [column.width for column in ports.input_columns] == widths


def test_a_partly_reset_register_is_cut_where_the_resets_end():
    ports = with_integer_ports(clocked((1, 1, None)), 53)
    assert (ports.inputs[-2:], ports.resets) == (("q[1:0]", "q[2:2]"), (3, None))


def test_columns_lead_to_their_bits():
    bits = clocked()
    inputs, outputs = bit_positions(bits, with_integer_ports(bits, 24))
    assert inputs[2:] == [tuple(range(32, 40)), (40,), (41, 42, 43)]
    assert outputs[1:] == [(24,), (25,), (26, 27, 28)]
    with pytest.raises(RelucError, match='no column for bit 2 of the input "q"'):
        bit_positions(bits, with_integer_ports(clocked((1, 0)), 24))
