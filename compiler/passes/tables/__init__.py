from dataclasses import dataclass

from reluc.ir.draft import Draft
from reluc.ir.errors import RelucError
from reluc.ir.settings import Settings
from reluc.passes import Pass

_MOST_INPUTS = 20


@dataclass(frozen=True)
class Tables(Pass):
    """Rebuild regions of up to `inputs` inputs as tables, where that is over `gain` times cheaper.

    A whole circuit may have four inputs more. The search ends after about `patience` small tables that save nothing.
    """

    takes = Draft
    deepens = True
    inputs: int = 16
    patience: int = 12
    gain: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.inputs <= _MOST_INPUTS:
            raise RelucError(f'option "inputs" of pass "tables" is 1 to {_MOST_INPUTS}, not {self.inputs}')

    def run(self, design: Draft, settings: Settings) -> Draft:
        from reluc.passes.tables.search import rebuild_regions

        return rebuild_regions(design, settings, self.inputs, self.patience, max(self.gain, 1))
