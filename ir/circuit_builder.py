"""Building a Circuit by hand."""

from reluc.ir.node_builder import NodeBuilder


class CircuitBuilder(NodeBuilder):
    """Gates on bits, where 0 is false, 1 is true and `x ^ 1` is NOT x. Constant operands fold away.

    >>> builder = CircuitBuilder("half_adder")
    >>> a, b = builder.input("a"), builder.input("b")
    >>> builder.output_bus("sum", [builder.xor(a, b), builder.and_(a, b)])
    >>> circuit = builder.finish()
    """
