"""From a network back to gates, with a certificate that the network computes them."""

from reluc.ir.network import Domain, Front, Network


class NotLogic(Exception):
    """The reason why no gates were found for a network."""


def may_hold_logic(network: Network) -> bool:
    """Whether it is meant to map bits to bits. A snapped network has a further output, which is none."""
    return network.domain == Domain.BITS and not network.meaning.scores and network.meaning.front != Front.SNAPPED
