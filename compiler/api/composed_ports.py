"""The ports of two networks that are composed: which are joined, what the others are called, and their order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from reluc.ir.errors import RelucError, suggestion
from reluc.ir.interface import Column, Interface, Positions, bit_ports, buses_of, signed_names


@dataclass(frozen=True)
class Port:
    name: str
    owner: int  # 0 for the first network, 1 for the second
    positions: Positions  # among its owner's inputs or outputs
    labels: tuple[str, ...]
    columns: tuple[Column, ...]
    signed: bool
    is_state: bool

    @property
    def shape(self) -> list[int]:
        """Where each of its parts begins."""
        return [column.place for column in self.columns] or list(range(len(self.positions)))

    def renamed(self, old: str, new: str) -> Port:
        def changed(text: str) -> str:
            prefix = "next(" if self.name != old else ""
            return prefix + text.removeprefix(prefix).replace(old, new, 1)

        columns = tuple(column._replace(port=changed(column.port)) for column in self.columns)
        return replace(self, name=changed(self.name), labels=tuple(map(changed, self.labels)), columns=columns)


def ports_of(interface: Interface, owner: int) -> tuple[list[Port], list[Port]]:
    """The input ports and the output ports. State and next state come last, and correspond."""

    def listed(side: str, groups: list[tuple[str, Positions]]) -> list[Port]:
        labels, columns = getattr(interface, f"{side}s"), getattr(interface, f"{side}_columns")
        return [
            Port(
                name,
                owner,
                bus,
                tuple(labels[at] for at in bus),
                tuple(columns[at] for at in bus if columns),
                interface.is_signed(name, side),
                bus[0] >= len(labels) - len(interface.resets),
            )
            for name, bus in groups
        ]

    inputs, outputs = bit_ports(interface)
    return listed("input", inputs), listed("output", outputs)


def usual_connections(first: Interface, second: Interface, share: Collection[str]) -> dict[str, str]:
    """Ports of one name; or, where that leaves an output and an input over, all ports in order."""
    outputs = [port.name for port in ports_of(first, 0)[1] if not port.is_state]
    inputs = [port.name for port in ports_of(second, 1)[0] if not port.is_state and port.name not in share]
    shared = set(outputs) & set(inputs)
    if shared in (set(outputs), set(inputs)):
        return {name: name for name in inputs if name in shared}
    pairs = dict(zip(inputs, outputs, strict=False))
    if len(inputs) == len(outputs) and all(pairs[name] == name for name in shared):
        return pairs
    raise RelucError(
        f"the outputs {', '.join(outputs):.200} and the inputs {', '.join(inputs):.200} pair up neither by name nor "
        'in order; say which with connect={"input": "output"}'
    )


@dataclass(frozen=True)
class Wiring:
    interface: Interface
    inputs: list[tuple[int, int]]  # for each input of the whole, its owner and its position there
    outputs: list[tuple[int, int]]
    links: dict[int, int]  # from an input of the second network to the output of the first that it reads
    shared: dict[int, int]  # from an input of the second network to that of the first


def wiring(first: Interface, second: Interface, connect: Mapping[str, str], share: Collection[str]) -> Wiring:
    if first.has_integer_ports != second.has_integer_ports:
        raise RelucError("one network has integer ports and the other bits; compile both with the same `ports`")
    (our_inputs, our_outputs), (their_inputs, their_outputs) = ports_of(first, 0), ports_of(second, 1)
    links: dict[int, int] = {}
    shared: dict[int, int] = {}
    for reader, source in connect.items():
        links |= _paired(
            _named(their_inputs, reader, "second", "input"), _named(our_outputs, source, "first", "output")
        )
    for name in share:
        if name in connect:
            raise RelucError(f'the input "{name}" is both connected and shared')
        shared |= _paired(_named(their_inputs, name, "second", "input"), _named(our_inputs, name, "first", "input"))
    their_inputs = [port for port in their_inputs if port.positions[0] not in links and port.positions[0] not in shared]
    read = set(links.values())
    our_outputs = [port for port in our_outputs if port.positions[0] not in read]

    names = _new_names(our_inputs, their_inputs)
    state = [port.name for port in their_inputs if port.is_state]
    output_names = _new_names(our_outputs, their_outputs)
    plain = [port.renamed(port.name, output_names[port.name]) for port in their_outputs if not port.is_state]
    following = their_outputs[len(plain) :]
    their_outputs = plain + [port.renamed(name, names[name]) for port, name in zip(following, state, strict=True)]
    their_inputs = [port.renamed(port.name, names[port.name]) for port in their_inputs]
    inputs, outputs = (
        sorted(ports, key=lambda port: port.is_state)
        for ports in (our_inputs + their_inputs, our_outputs + their_outputs)
    )
    resets = [dict(enumerate(side.resets, len(side.inputs) - len(side.resets))) for side in (first, second)]
    (input_labels, input_buses, input_columns), (output_labels, output_buses, output_columns) = map(
        _side, (inputs, outputs)
    )
    interface = Interface(
        f"{first.name}_{second.name}" if first.name != second.name else first.name,
        input_labels,
        output_labels,
        input_buses,
        output_buses,
        tuple(resets[port.owner][at] for port in inputs if port.is_state for at in port.positions),
        signed_names(*({port.name: port.signed for port in ports} for ports in (inputs, outputs))),
        input_columns,
        output_columns,
    )
    ins, outs = ([(port.owner, at) for port in ports for at in port.positions] for ports in (inputs, outputs))
    return Wiring(interface, ins, outs, links, shared)


def _named(ports: Sequence[Port], name: str, network: str, side: str) -> Port:
    free = {port.name: port for port in reversed(ports) if not port.is_state}
    if name not in free:
        raise RelucError(f'the {network} network has no {side} port "{name}"{suggestion(name, free)}')
    return free[name]


def _paired(reader: Port, source: Port) -> dict[int, int]:
    if reader.shape != source.shape:
        parts = "limbs" if reader.columns else "bits"
        raise RelucError(
            f'"{source.name}" cannot feed "{reader.name}": they have {len(source.shape)} and {len(reader.shape)} '
            f"{parts}{', cut differently' if reader.columns else ''}"
        )
    for ours, theirs in zip(source.columns, reader.columns, strict=True):
        if ours.low < theirs.low or ours.high > theirs.high:
            raise RelucError(
                f'"{source.name}" cannot feed "{reader.name}": {ours.low}..{ours.high} is not within '
                f"{theirs.low}..{theirs.high}"
            )
    return dict(zip(reader.positions, source.positions, strict=True))


def _new_names(ours: Sequence[Port], theirs: Sequence[Port]) -> dict[str, str]:
    """For each of their ports, a name that none of ours has."""
    clashing = {name for port in ours for name in (port.name, *port.labels)}
    taken, names = clashing | {port.name for port in theirs}, {}
    for port in theirs:
        name, number = port.name, 2
        if not clashing.isdisjoint((name, *port.labels)):
            while (name := f"{port.name}_{number}") in taken:
                number += 1
        taken.add(name)
        names[port.name] = name
    return names


def _side(ports: Sequence[Port]) -> tuple[tuple[str, ...], Mapping[str, Positions], tuple[Column, ...]]:
    """The labels, the buses and the columns of these ports in a row."""
    labels: list[str] = []
    buses = {}
    for port in ports:
        if port.labels != (port.name,):
            buses[port.name] = tuple(range(len(labels), len(labels) + len(port.labels)))
        labels += port.labels
    columns = tuple(column for port in ports for column in port.columns)
    return tuple(labels), buses_of(columns) if columns else buses, columns
