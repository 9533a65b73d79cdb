"""BLIF: a hierarchy of models, flattened into one circuit."""

from collections import Counter, deque
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from reluc.grammar.blif_cells import Cells, cells_named
from reluc.grammar.blif_syntax import Instance, Model, parse_blif
from reluc.grammar.netlist import Netlist
from reluc.grammar.options import ReadOptions
from reluc.grammar.ordering import NET
from reluc.grammar.source import Source
from reluc.ir.circuit import MAX_NODES, Circuit
from reluc.ir.errors import LimitError, suggestion
from reluc.ir.logic import FALSE

# No name in a file holds "#", so prefixes with it cannot collide with one.
_DONT_CARE_PREFIX = "exdc#."


def read_blif(sources: Sequence[Source], options: ReadOptions) -> Circuit:
    """The top model is the first that no other uses, unless the options name another."""
    models: dict[str, Model] = {}
    for model in (model for source in sources for model in parse_blif(source)):
        if (first := models.setdefault(model.name, model)) is not model:
            cause = f'model "{model.name}" is already defined at {first.source.name}:{first.line}'
            raise model.source.error(cause, model.line, word=model.name)
    if not models:
        raise sources[0].error("the file holds no model")
    if options.top is not None and options.top not in models:
        raise sources[0].error(f'there is no model "{options.top}"{suggestion(options.top, models)}')
    used = {instance.model for model in models.values() for instance in model.instances}
    top = models[options.top or min(models, key=lambda name: name in used or models[name].black_box)]
    cells = cells_named([name for name in sorted(used) if name not in models or models[name].black_box], options)
    for model in _hierarchy(top, models, cells):
        if not model.inputs and not model.outputs and model is not top.dont_cares:
            _infer_ports(model, models, cells)
    if not top.outputs and not top.latches and not any(cell.state_pin is not None for cell in cells.values()):
        raise top.source.error(f'model "{top.name}" declares no outputs', top.line)
    return _Flattener(top, models, cells).circuit()


def _hierarchy(top: Model, models: dict[str, Model], cells: Cells) -> list[Model]:
    """The models in use, each after its parts. Unknown models, a model inside itself and a hierarchy too large to
    flatten are refused here, before any is copied."""
    roots = [top, top.dont_cares] if top.dont_cares else [top]
    parts: dict[Model, list[Model]] = {}
    waiting = list(roots)
    while waiting:
        if (model := waiting.pop()) not in parts:
            parts[model] = [_definition(model, one, models) for one in model.instances if one.model not in cells]
            waiting += parts[model]
    try:
        order = list(TopologicalSorter(parts).static_order())
    except CycleError as error:
        loop = error.args[1][::-1]
        line = next(instance.line for instance in loop[0].instances if instance.model == loop[1].name)
        cause = f'model "{loop[0].name}" contains itself: {" > ".join(model.name for model in loop[:20])}'
        raise loop[0].source.error(cause, line, word=loop[1].name) from None
    sizes: dict[Model, int] = {}
    for model in order:
        own = 1 + len(model.inputs) + len(model.outputs) + len(model.latches) + len(model.instances)
        own += sum(1 + len(cover.cubes) for _, _, cover in model.gates)
        sizes[model] = own + sum(sizes[part] for part in parts[model])
        if sizes[model] > MAX_NODES:
            cause = f'model "{model.name}" flattens to more than {MAX_NODES:,} gates and nets, which is the limit'
            raise model.source.error(cause, model.line, kind=LimitError)
    return order


def _infer_ports(model: Model, models: dict[str, Model], cells: Cells) -> None:
    """Without ".inputs" and ".outputs", nets that nothing drives are inputs, and unread ones are outputs."""
    uses: list[tuple[int, str, bool]] = []  # a line, a net, and whether it is read there
    for line, names, _ in model.gates:
        *operands, target = names.split()
        uses += [*((line, name, True) for name in operands), (line, target, False)]
    for latch in model.latches:
        uses += [(latch.line, latch.next_value, True), (latch.line, latch.output, False)]
    for line, name, connections in model.instances:
        inputs = cells[name].inputs if name in cells else {port for _, port in models[name].inputs}
        uses += [(line, net, port in inputs) for port, net in connections]
    uses.sort(key=lambda use: use[0])
    read, driven = ({net: line for line, net, is_read in uses if is_read == side} for side in (True, False))
    model.inputs = [(line, net) for net, line in read.items() if net not in driven]
    model.outputs = [(line, net) for net, line in driven.items() if net not in read]


def _definition(parent: Model, instance: Instance, models: dict[str, Model]) -> Model:
    name = instance.model
    model = models.get(name)
    if model is not None and not model.black_box:
        return model
    if model is not None:
        cause = f'model "{name}" is a black box, so its function is unknown'
    elif name.lower().startswith(("$_dlatch", "$_sr_", "$dlatch", "$adlatch", "$sr")):
        cause = f'"{name}" is a level-sensitive latch, and only edge-triggered flip-flops can be read'
    elif name in ("$_TBUF_", "$tribuf"):
        cause = f'"{name}" is a tri-state buffer, which is not a boolean function'
    elif name.startswith("$"):
        cause = f'"{name}" is a word-level cell of Yosys; run "techmap" there before "write_blif", or use "write_json"'
    else:
        hint = suggestion(name, models) or "; give its BLIF file too, or its library with --liberty"
        cause = f'model "{name}" is not defined{hint}'
    raise parent.source.error(cause, instance.line, word=name)


class _Flattener:
    def __init__(self, top: Model, models: dict[str, Model], cells: Cells) -> None:
        self.top, self.models, self.cells = top, models, cells
        self.netlist = Netlist(top.name, top.source)
        self.waiting = deque([(top, "")])  # models to copy, each with the prefix of its nets
        self.copies: Counter[str] = Counter()
        self.ports: dict[str, dict[str, bool]] = {}  # by model and port: whether it is an input
        self.clocks: dict[int, tuple[Source, int, str]] = {}  # by the literal that rises: its first use, and its name

    def circuit(self) -> Circuit:
        netlist, top = self.netlist, self.top
        for netlist.line, name in top.inputs:
            netlist.define(name, netlist.input(name))
        outputs = []
        for netlist.line, name in top.outputs:
            outputs.append((name, netlist.net(name)))
        if top.dont_cares:
            self.waiting.append((top.dont_cares, _DONT_CARE_PREFIX))
        while self.waiting:
            self._copy(*self.waiting.popleft())
        self._check_clocks()
        dont_cares = self._dont_cares(top.dont_cares) if top.dont_cares else {}
        for name, net in outputs:
            netlist.output(name, net, dont_cares.get(name, FALSE))
        return netlist.finish()

    def _copy(self, model: Model, prefix: str) -> None:
        netlist = self.netlist
        netlist.source = model.source
        net = (lambda name: netlist.net(prefix + name)) if prefix else netlist.net
        for netlist.line, names, (cubes, negated) in model.gates:
            *operands, target = names.split()
            nets = list(map(net, operands))
            terms = [netlist.and_(*[nets[at] ^ flip for at, flip in cube]) for cube in cubes]
            netlist.define(prefix + target, (terms[0] if len(terms) == 1 else netlist.or_(*terms)) ^ negated)
        for latch in model.latches:
            netlist.line = latch.line
            register = netlist.register(prefix + latch.output, latch.reset)
            netlist.define(prefix + latch.output, register)
            netlist.clock(register, net(latch.next_value))
            if latch.clock is not None:
                self.clocks.setdefault(net(latch.clock) ^ latch.falling, (model.source, latch.line, latch.clock))
        for netlist.line, name, connections in model.instances:
            inner = f"{name}#{self.copies[name]}."
            self.copies[name] += 1
            if name in self.cells:
                self._place(name, [(port, prefix + outer) for port, outer in connections], inner)
                continue
            self.waiting.append((self.models[name], inner))
            ports = self._ports(self.models[name])
            for port, outer in connections:
                if port not in ports:
                    raise netlist.error(f'model "{name}" has no port "{port}"{suggestion(port, ports)}', port)
                if ports[port]:
                    netlist.define(inner + port, net(outer))
                else:
                    netlist.define(prefix + outer, netlist.net(inner + port))

    def _place(self, name: str, connections: list[tuple[str, str]], inner: str) -> None:
        netlist, cell = self.netlist, self.cells[name]
        nets = dict(connections)
        if len(nets) < len(connections):
            raise netlist.error(f'a pin of "{name}" is connected twice')
        for pin in nets:
            if pin not in cell.inputs and pin not in cell.outputs:
                hint = suggestion(pin, [*cell.inputs, *cell.outputs])
                raise netlist.error(f'cell "{name}" has no pin "{pin}"{hint}', pin)
        pins = {pin: netlist.net(nets.get(pin) or inner + pin) for pin in cell.inputs}
        label = nets.get(cell.state_pin or "", f"{inner}state")
        values, clocks = cell.build(netlist, pins, label)
        for pin, value in zip(cell.outputs, values, strict=True):
            if pin in nets:
                netlist.define(nets[pin], value)
        for pin, falling in clocks:
            self.clocks.setdefault(pins[pin] ^ falling, (netlist.source, netlist.line, nets.get(pin, pin)))

    def _ports(self, model: Model) -> dict[str, bool]:
        if model.name not in self.ports:
            self.ports[model.name] = {name: False for _, name in model.outputs} | {n: True for _, n in model.inputs}
        return self.ports[model.name]

    def _check_clocks(self) -> None:
        """One step stands for one edge, so every latch must take the same edge of one clock from outside."""
        netlist, first = self.netlist, None
        inputs = {netlist.origin(netlist.net(name)) >> 1 for _, name in self.top.inputs}
        for clock, (source, line, name) in self.clocks.items():
            edge = netlist.origin(clock)
            # A clock that only ".clock" declares is a net without a driver.
            if edge >> 1 not in inputs and netlist.ops[edge >> 1] != NET:
                cause = f'clock "{name}" comes from logic, and only an input can be the clock'
                raise source.error(cause, line, word=name)
            first = first or (edge, f"{source.name}:{line}")
            if edge != first[0]:
                cause = f"this latch takes another clock or edge than that at {first[1]}; a circuit can have only one"
                raise source.error(cause, line, word=name)

    def _dont_cares(self, network: Model) -> dict[str, int]:
        """Join the ".exdc" network to the inputs and the state, and return its nets by the outputs that they free."""
        netlist, top = self.netlist, self.top
        netlist.source, netlist.line = network.source, network.line
        known = {name for _, name in top.outputs} | {latch.next_value for latch in top.latches}
        for line, name in network.outputs:
            if name not in known:
                cause = f'".exdc" names "{name}", which is no output of the model{suggestion(name, sorted(known))}'
                raise network.source.error(cause, line, word=name)
        own = {name: netlist.nets.get(_DONT_CARE_PREFIX + name) for _, name in top.outputs}
        dont_cares = {name: net for name, net in own.items() if net and netlist.is_driven(net)}
        for name in [name for _, name in top.inputs] + [latch.output for latch in top.latches]:
            if net := netlist.nets.get(_DONT_CARE_PREFIX + name):
                netlist.drive(net, netlist.net(name))
        return dont_cares
