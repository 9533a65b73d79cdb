"""Adding neurons to a finished network, with its ranges, its nets and its certificate kept true."""

from dataclasses import replace
from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.draft import Draft
from reluc.ir.errors import RelucError
from reluc.ir.measures import input_bounds
from reluc.ir.network import Certificate, Network, in_layers
from reluc.ir.rows import Rows, exact_array
from reluc.proof.kernel.facts import scan

NO_ORIGIN: Final = -1
ZERO_ORIGIN: Final = 0  # the certificate's variable that is always 0


def certificate_draft(network: Network) -> Draft | None:
    """Enough of a draft to append records to the network's certificate; None if it has no usable one."""
    if not (certificate := network.certificate) or not network.rows.is_int64:
        return None
    circuit, log = certificate.circuit, certificate.log
    end, variables = scan(log, 1 + circuit.input_count, circuit.nodes)
    if end != len(log) or certificate.origins.max(initial=0) >= variables:
        return None
    return Draft(circuit, log, np.zeros(variables, np.int64))


class Splice:
    """New neurons are numbered after the old ones until `finish` sorts them all into their layers.

    `rows`, `levels` and `upper` are those of the old network, and may be replaced. The inputs are at level 0.
    """

    def __init__(self, network: Network) -> None:
        self.network, self.rows = network, network.rows
        sizes = np.diff([0, *network.input_count + network.layers])
        self.levels = np.repeat(np.arange(len(sizes)), sizes)  # for each input and neuron
        self.values = len(self.levels)
        self._added: list[tuple[Rows, Array, Array, Array, Array]] = []

    def add(
        self, rows: Rows, levels: Array | int, upper: Array | int, origins: Array | int, offsets: Array | int = 0
    ) -> Array:
        """The numbers of new neurons with these rows. `origins` and `offsets` are as in a Certificate."""
        levels, upper, origins, offsets = (np.broadcast_to(of, len(rows)) for of in (levels, upper, origins, offsets))
        self._added.append((rows, levels, upper, origins, offsets))
        self.values += len(rows)
        return np.arange(self.values - len(rows), self.values)

    def facts(self, values: Array) -> tuple[Array, Array, Array]:
        """The bound, origin and offset of a neuron that holds one of these old values, an input less its least."""
        network, (low, high) = self.network, input_bounds(self.network)
        unknown = np.zeros(network.neurons, np.int64)
        certificate = network.certificate
        origins, offsets = (certificate.origins, certificate.offsets) if certificate else (unknown, unknown)
        upper = np.append(high - low, unknown if network.upper is None else network.upper)
        return upper[values], np.append(1 + np.arange(len(low)), origins)[values], np.append(low, offsets)[values]

    def redirect(self, old: Array, new: Array) -> None:
        """Let the old rows read `new` values in place of `old` ones."""
        renumber = np.arange(len(self.levels))
        renumber[old] = new
        self.rows = replace(self.rows, sources=renumber[self.rows.sources].astype(np.int32))

    def finish(self, readouts: Rows | None = None, draft: Draft | None = None) -> Network:
        """The network, perhaps with other readouts, and with a draft that extends its certificate."""
        network, (rows, levels, upper, origins, offsets) = self.network, zip(*self._added, strict=True)
        body, old_readouts = map(self.rows.picked, np.split(np.arange(len(self.rows)), [network.neurons]))
        if certificate := network.certificate:
            hints = np.concatenate([certificate.origins, *origins]), np.concatenate([certificate.offsets, *offsets])
            certificate = Certificate(certificate.circuit, draft.log if draft else certificate.log, *hints)
        result = in_layers(
            network.interface,
            Rows.stacked([body, *rows, old_readouts if readouts is None else readouts]),
            None if network.upper is None else np.concatenate([network.upper, *upper]),
            network.net_names,
            network.net_rows,
            certificate,
            np.concatenate([self.levels[network.input_count :], *levels]),
        )
        return replace(result, notes=network.notes, meaning=network.meaning)


def with_layer_repeated(network: Network, level: int, times: int) -> Network:
    """A layered network in which so many layers of copies follow this one. Of the inputs, those read are copied."""
    splice, rows = Splice(network), network.rows
    values = np.flatnonzero(splice.levels == level)
    shifts = np.zeros(len(splice.levels), np.int64)
    if not level:
        if network.meaning.real_data:
            raise RelucError("this network takes any real inputs, and a ReLU cannot copy one that is negative")
        values = np.intersect1d(values, rows.sources) if len(rows.sources) else values[:1]
        shifts[: network.input_count] = input_bounds(network)[0]
        biases = rows.biases + rows.sums(rows.weights * shifts[rows.sources])
        splice.rows = replace(rows, biases=exact_array(biases.tolist()))
    splice.levels[splice.levels > level] += times
    copies, facts = values, splice.facts(values)
    for step in range(times):
        copying = Rows.naming(copies) if step else replace(Rows.naming(values), biases=-shifts[values])
        copies = splice.add(copying, level + 1 + step, *facts)
    splice.redirect(values, copies)
    return splice.finish()
