"""From a network back to gates, with a certificate that the network computes them."""

from reluc.ir.network import Domain, Front, Network


def may_hold_logic(network: Network) -> bool:
    """Whether it is meant to map bits to bits, and to do nothing else."""
    return network.domain == Domain.BITS and not network.meaning.scores and network.meaning.front == Front.PLAIN
