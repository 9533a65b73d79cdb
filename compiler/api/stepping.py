"""Running a clocked network one cycle after another."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reluc.api.named_ports import NamedPorts
from reluc.ir.arguments import checked
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError

type Model = Any  # a network that can be called; its own module imports this one


class Stepper:
    """A network with the state of its flip-flops. Each call is one clock cycle.

    `state` gives first values by name, in place of the source's resets. `reset` (0 or 1) is the first value of each
    flip-flop that has neither.
    """

    @checked
    def __init__(self, network: Model, state: Mapping[str, int | str] | None = None, reset: int | None = None) -> None:
        self._network = network
        self._inputs, self._outputs = NamedPorts(network), NamedPorts(network, "output")
        self._shown = self._outputs.within(0, self._outputs.first_state)
        self._start = first_state(network, self._inputs.assigned((state or {}).items()), reset)
        self.restart()

    def restart(self) -> None:
        """Go back to cycle 0 and the first state."""
        self.cycle = 0
        self._vector = np.zeros(self._inputs.count, self._inputs.dtype)
        self._vector[self._inputs.first_state :] = self._start

    @property
    def state(self) -> dict[str, int]:
        """What the flip-flops hold now, by name."""
        inputs = self._inputs
        names = inputs.within(inputs.first_state, inputs.count)
        return {name: inputs.numbers(name, self._vector[None])[0] for name in names}

    @checked
    def __call__(self, ports: Mapping[str, int] | None = None, /, **named: int) -> dict[str, int]:
        """The outputs of this cycle, before its clock edge, given every input. Odd names can come in a dict."""
        inputs = self._inputs
        values = inputs.assigned([*(ports or {}).items(), *named.items()])
        if state := [at for at in values if at >= inputs.first_state]:
            raise RelucError(f"{inputs.listed(state)} is state, so give its first value to stepper()")
        if missing := set(range(inputs.first_state)) - values.keys():
            raise RelucError(f"no value is given for {inputs.listed(missing)}")
        self._vector[list(values)] = list(values.values())
        outputs = take_step(self._network, self._vector)
        self.cycle += 1
        return {name: self._outputs.numbers(name, outputs[None])[0] for name in self._shown}


def first_state(network: Model, given: Mapping[int, Any], reset: int | None) -> list[Any]:
    """What each position of the state holds in cycle 0: what is `given` for it, or its own reset, or `reset`."""
    inputs = NamedPorts(network)
    if reset not in (None, 0, 1):
        raise RelucError(f"reset must be 0 or 1, not {reset}")
    if others := [at for at in given if at < inputs.first_state]:
        raise RelucError(f"{inputs.listed(others)} is an input, not state")
    state = {at: given.get(at, own) for at, own in enumerate(network.interface.resets, inputs.first_state)}
    if (unknown := [at for at, value in state.items() if value is None]) and reset is None:
        raise RelucError(
            f"no value is given for {inputs.listed(unknown)}; "
            "the source leaves the reset open, so give the state, or --reset 0 (reset=0) for all"
        )
    for at in unknown:
        low, high = network.interface.input_ranges[at]
        state[at] = 0 if not reset else -1 if low else high  # a column of 1s is its largest number, or -1
    return list(state.values())


def take_step(network: Model, vector: Array) -> Array:
    """The outputs for a vector, whose state is then replaced by the next one."""
    outputs = network(vector)
    if size := len(network.interface.resets):
        vector[-size:] = outputs[-size:]
    return outputs
