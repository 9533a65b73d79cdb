from dataclasses import dataclass

from reluc.ir.draft import Draft
from reluc.ir.errors import RelucError
from reluc.ir.settings import Settings
from reluc.passes import Pass

_MOST_INPUTS = 6
_MOST_EFFORT = 4096


@dataclass(frozen=True)
class Small(Pass):
    """Search for the fewest neurons in regions of up to `inputs` inputs, sharing them between outputs.

    One function of four inputs is looked up. Each step of a search follows `effort` choices, and the pass ends after
    about `patience` searches that save nothing.
    """

    takes = Draft
    deepens = True
    inputs: int = 4
    effort: int = 8
    patience: int = 2

    def __post_init__(self) -> None:
        for option, most in (("inputs", _MOST_INPUTS), ("effort", _MOST_EFFORT)):
            if not 1 <= (value := getattr(self, option)) <= most:
                raise RelucError(f'option "{option}" of pass "small" is 1 to {most}, not {value}')

    def run(self, design: Draft, settings: Settings) -> Draft:
        from reluc.passes.small.search import rebuild_small_regions

        return rebuild_small_regions(design, settings, self.inputs, self.effort, self.patience)
