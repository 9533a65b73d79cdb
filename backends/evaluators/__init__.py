"""Running a network: `exact` for any weights and inputs, `lanes` for integer weights on bits or integer ports."""


class OutOfRange(Exception):
    """A row took a value past the bound that was assumed for it."""

    def __init__(self, row: int) -> None:
        self.row = row
