"""The result of `compare` as users hold it, and the forms that it can take."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from reluc.backends.files import PathLike, write_text
from reluc.ir.arguments import checked
from reluc.tools.comparison.results import COLUMNS, Results
from reluc.tools.comparison.tables import csv_text
from reluc.tools.comparison.views import as_text

if TYPE_CHECKING:
    from reluc.tools.comparison.page import Page


class Comparison(Results):
    """Prints as a table, and shows itself in a notebook. `rows` is the same data for a script or a data frame."""

    def to_json(self) -> str:
        return json.dumps({"rows": self.rows}) + "\n"

    def to_csv(self) -> str:
        return csv_text(COLUMNS, self.rows)

    @checked
    def to_text(self, each_pass: bool = False) -> str:
        """A suite shows results alone, unless `each_pass` is set."""
        return as_text(self, each_pass)

    @checked
    def save(self, path: PathLike) -> None:
        """Write .html, .json or .csv, or the charts as .svg, .pdf or .png: all on one sheet, or one file each where
        the name holds "{}"."""
        if write := {".json": self.to_json, ".csv": self.to_csv}.get(Path(path).suffix.lower()):
            write_text(path, write())
        else:
            self._page().save(path)

    def _page(self) -> Page:
        from reluc.tools.comparison.report import report  # which loads matplotlib

        return report(self)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self._page().to_fragment()
