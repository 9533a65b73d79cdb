"""The lean table network: a row stage fetches a word for the high inputs, and a reader takes from it the entry that
the low inputs name. Its size depends on the shape of the table alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from reluc.constructions import row_stages
from reluc.constructions.digits import BinaryReader, GrayReader, to_words
from reluc.constructions.tally import Size
from reluc.ir.affine import Affine, Sink
from reluc.ir.arrays import Array
from reluc.ir.settings import Settings

RowStage = Literal["chain", "grid", "free"]

_DEFAULT_REFRESH = 4


@dataclass(frozen=True)
class LeanTable:
    rows: RowStage
    columns: int  # how many inputs choose an entry within a word
    per_word: int  # how many outputs share a word
    reader: GrayReader | BinaryReader
    fan_in: int = 2  # of a grid

    def build(self, table: Array, sink: Sink, bits: Sequence[Affine]) -> list[Affine]:
        groups = [table[first : first + self.per_word] for first in range(0, len(table), self.per_word)]
        lists = [to_words(self.reader.digits(group.T.reshape(-1, 1 << self.columns, len(group)))) for group in groups]
        stages = {"chain": row_stages.chain, "free": row_stages.free_grid}
        stage = stages.get(self.rows) or partial(row_stages.grid, fan_in=self.fan_in)
        words = stage(sink, bits[self.columns :], lists, 1 << (len(groups[0]) << self.columns))
        results = []
        for group, word in zip(groups, words, strict=True):
            word = word.within(0, (1 << (len(group) << self.columns)) - 1)
            results += self.reader.read(sink, word, bits[: self.columns], len(group))
        return results

    def size(self, inputs: int, outputs: int) -> Size:
        """The precision is what a table of random bits needs, or a little less."""
        index_bits, width = inputs - self.columns, self.per_word << self.columns
        words, rows = -(-outputs // self.per_word), 2**index_bits
        high = index_bits // 2
        low = index_bits - high
        filled = rows * (1 - 0.5 ** min(width, 64))
        if self.rows == "chain":
            shared, each = index_bits - 1, rows // 2 + 2 * index_bits
            wires, long_wires = 2 * shared + words * (3 * rows / 2 + 5 * index_bits), words * (rows + 3 * index_bits)
            depth, headroom = each, 2 * index_bits + 1
        elif self.rows == "free":
            shared, each = 2**low, 2**high + 1
            long_wires = words * (filled + (high + 1) * 2**high)
            wires = long_wires + (low + 1) * shared + words * each
            depth, headroom = 3, max(high, low - 1)
        else:
            step = self.fan_in - 1
            shared = row_stages.decoder_neurons(low) + row_stages.decoder_neurons(high)
            each = 2**high * -(-(2**low) // step) + -(-(2**high - 1) // step)
            long_wires = words * (filled + 2 * 2**high)
            wires = long_wires + 3 * shared + words * each
            depth = low.bit_length() + 2 + index_bits // (self.fan_in.bit_length() - 1)
            headroom = min(high, step.bit_length())
        read_neurons, read_wires = self.reader.size(self.columns, self.per_word)
        wires += words * read_wires
        return Size(
            neurons=shared + words * (each + read_neurons),
            wires=wires,
            p_size=2 * wires + long_wires * (width - 1) + words * width * (width + self.per_word) * 3 / 4,
            depth=depth + read_neurons,
            precision=width + max(headroom, 2 if width > 1 else 1),
        )


def lean_tables(
    inputs: int,
    outputs: int,
    settings: Settings,
    rows: RowStage | None = None,
    columns: int | None = None,
    refresh: int | None = None,
) -> Iterator[LeanTable]:
    """Every variant within the fan-in. Naming the row stage keeps to the Gray reader."""
    limit = settings.max_fan_in
    longest_run = limit - 1 if limit else None
    gray = GrayReader(refresh or longest_run or _DEFAULT_REFRESH)
    readers: list[GrayReader | BinaryReader] = [gray]
    if not rows and not refresh:
        readers += [GrayReader(run) for run in (2, 4, 11) if longest_run and run < longest_run]
        readers += [BinaryReader(settings.prices.neuron_in_wires)] if not limit or limit > 16 else []
    # Short sums need fewer bits than long ones, so a grid can serve even where any fan-in is allowed.
    fan_ins = [2**power for power in range(1, inputs // 2 + 2) if not limit or 2**power < limit]
    if limit:
        fan_ins = [limit] if rows else [*fan_ins, limit]
    per_word = {-(-outputs // words) for words in range(1, outputs + 1)}
    for split in range(inputs + 1) if columns is None else [min(columns, inputs)]:
        index_bits = inputs - split
        stages: list[tuple[RowStage, int]] = [("grid", fan_in) for fan_in in fan_ins]
        if index_bits:
            stages.append(("chain", 2))
        if not limit or 2 ** (index_bits - index_bits // 2) + index_bits // 2 <= limit or rows == "free":
            stages.append(("free", 2))
        for stage, fan_in in stages:
            if rows in (None, stage):
                for count in sorted(per_word, reverse=True):
                    yield from (LeanTable(stage, split, count, reader, fan_in) for reader in readers)
