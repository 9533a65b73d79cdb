from dataclasses import dataclass

from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Pass

_MOST = {"decoys": 1000, "scale": 14}


@dataclass(frozen=True)
class Disguise(Pass):
    """Permute and rescale the neurons and add decoys, exactly, as --seed decides. It must be the last pass.

    `decoys` is a percentage of the neurons. Each neuron is divided by a power of two up to 2^`scale`. Saving the
    network as NAME.json or NAME.onnx also writes the answer key, NAME.key.json.
    """

    takes = Network
    follows_check = True
    decoys: int = 25
    scale: int = 3

    def __post_init__(self) -> None:
        for option, most in _MOST.items():
            if getattr(self, option) > most:
                raise RelucError(f'option "{option}" of pass "disguise" is 0 to {most}, not {getattr(self, option)}')

    def run(self, design: Network, settings: Settings) -> Network:
        from reluc.passes.disguise.decoys import disguised

        return disguised(design, settings, self.decoys, self.scale)
