"""Which words pay, and where to cut them into limbs."""

from collections import Counter, defaultdict
from itertools import accumulate, pairwise, takewhile

from reluc.ir.settings import Settings
from reluc.passes.words.graph import Graph, depth_first
from reluc.passes.words.word import Chain, Equality, Limb, Parity, Run, Sum, Switch, Word, Words

_LIMB_NEURONS = 7  # what a boundary costs: it tends to reappear in every word that this one reads
_SHORTEST_CHAIN = 10  # in neurons, of those that are lifted for the sake of depth
_XOR_NEURONS = 1.6  # more than one, since the long forms of a run of XORs also cost wires and refreshing
_BIT_LEVEL_SAVING = 0.9  # what resubstitution leaves of the neurons that gates seem to need


def plan(graph: Graph, words: Words, settings: Settings) -> Words:
    """The words to lift, each after those that it reads, and with its limbs."""
    ordered, exposed = _in_order(graph, words)
    chosen = _Planner(ordered, exposed, settings).choose()
    # The gates of a word that was passed over may read other nodes than the word did.
    return _in_order(graph, chosen)[0]


def _in_order(graph: Graph, words: Words) -> tuple[Words, set[int]]:
    """The live words in order, less the most scattered of any that depend on each other; and the nodes read as bits."""
    exposed: set[int] = set()

    def reads(node: int) -> list[int]:
        if node not in words.places:
            sources = [literal >> 1 for literal in graph.fanins[node]]
            exposed.update(sources)
            return sources
        word, index = words.places[node]
        if index:  # the lowest bit stands for the word
            return [word.bits[0] >> 1]
        sources = [literal >> 1 for literal in word.controls()]
        exposed.update(sources)
        return sources + [literal >> 1 for terms in word.operands() for literal, _ in terms]

    while True:
        places, exposed = words.places, set(graph.outputs)
        order, cycles = depth_first(graph.outputs, reads)
        if not cycles:
            return Words(places[node][0] for node in order if node in places and not places[node][1]), exposed
        dropped: set[Word] = set()
        for cycle in cycles:
            members = [places[node][0] for node in cycle if node in places]
            if dropped.isdisjoint(members):
                dropped.add(max(members, key=_scatter))
        words = Words(word for word in words if word not in dropped)


def _scatter(word: Word) -> tuple[bool, int]:
    return isinstance(word, Switch), max(word.bits) - min(word.bits)


class _Planner:
    """Costs flow forwards, each word's shared among its readers. Decisions and limbs then flow backwards."""

    def __init__(self, words: Words, exposed: set[int], settings: Settings) -> None:
        self._words, self._prices = words, settings.prices
        self._room = settings.largest_total.bit_length() - 1
        self._value_bits = settings.largest_value.bit_length() - 1
        self._runs = {word: [run for terms in word.operands() for run in words.split(terms)[0]] for word in words}
        self._needed = {
            word: {index for index, literal in enumerate(word.bits) if literal >> 1 in exposed} for word in words
        }
        self._cuts: dict[Word, set[int]] = defaultdict(set)  # where the runs that lifted words read begin and end

    def _cost(self, neurons: float, wires: float, weight_bits: float = 2) -> float:
        return self._prices.total(neurons, wires, wires * weight_bits)

    def _as_gates(self, word: Word) -> float:
        if isinstance(word, Sum):
            neurons = word.gates
        elif isinstance(word, Chain):
            neurons = sum(
                2 if 1 < quorum <= len(column) else 0.6
                for column, quorum in zip(word.columns, word.quorums, strict=True)
            )
        elif isinstance(word, Parity):
            neurons = word.gates * _XOR_NEURONS
        elif isinstance(word, Equality):
            neurons = len(word.pairs) + 1
        else:
            assert isinstance(word, Switch)
            neurons = len(word.cubes) * len(word.bits)
        return self._cost(neurons, 6 * neurons) * _BIT_LEVEL_SAVING

    def _as_limbs(self, word: Word, limbs: list[Limb]) -> float:
        if isinstance(word, Parity):
            folds = (len(word.terms) - 1).bit_length()
            return self._cost(folds, (folds + 1) * (len(word.terms) + folds))
        digits = sum(limb.high - max(limb.middle, limb.low + 1) for limb in limbs)
        terms = sum(literal > 1 for terms in word.operands() for literal, _ in terms)
        terms -= sum(run.high - run.low - 1 for run in self._runs[word])
        if isinstance(word, Chain | Equality):
            digits, neurons = 0, 2.0 * len(limbs) + isinstance(word, Equality)
            terms *= 1 + isinstance(word, Equality)
        elif isinstance(word, Sum):
            digits += sum((len(word.columns[limb.high - 1]) - 1).bit_length() for limb in limbs)
            neurons = 0.5 * len(limbs)
        else:
            assert isinstance(word, Switch)
            neurons = (len(word.cubes) + 0.25) * len(limbs)
        weight_bits = 2 + limbs[-1].high / len(limbs) / 2
        return self._cost(neurons + 2 * digits, terms + 3 * neurons + 10 * digits, weight_bits)

    def _lowest_starts(self, word: Word) -> list[int]:
        """For each end of a limb, the lowest start that the precision allows."""
        width = len(word.bits)
        if isinstance(word, Switch):
            # The gated differences add up, and each literal of a cube must outweigh one. With a single select that is
            # three times the data, and a fourth bit saves most refreshing of linear forms.
            spare = max(4, (2 * max(len(word.cubes), *map(len, word.cubes)) + 2).bit_length())
            longest = min(self._room - spare, self._value_bits - 1)  # a difference has one bit more than its data
            return [max(0, high - max(0, longest)) for high in range(width + 1)]
        assert isinstance(word, Sum)
        heights = [sum(literal > 0 for literal in column) for column in word.columns]
        totals = [0, *accumulate(height << place for place, height in enumerate(heights))]
        starts, low = [], 0
        for high in range(width + 1):
            while low < high and (totals[high] >> low).bit_length() > min(self._room - 1, self._value_bits):
                low += 1
            starts.append(low)
        return starts

    def _limbs(self, word: Word, needed: set[int], cuts: set[int]) -> list[Limb]:
        """The cheapest limbs from which the runs between these cuts can be had. None if no limb fits."""
        if isinstance(word, Parity):
            return [Limb(0, 1, 1)] if len(word.terms) <= 1 << min(self._room - 2, self._value_bits) else []
        if isinstance(word, Chain):
            return self._chain_limbs(word)
        if isinstance(word, Equality):
            return self._equality_limbs(word)
        width, starts = len(word.bits), self._lowest_starts(word)
        cuts = cuts | needed | {index + 1 for index in needed}
        if len(needed) == width and 0 < starts[width] < width and self._is_shifter(word):
            # A shifter's stages move bits by powers of two, and keep such limbs whole for longest.
            size = 1 << (width - starts[width]).bit_length() - 1
            return [Limb(low, low + 1, min(low + size, width)) for low in range(0, width, size)]
        next_cut = [width] * (width + 1)
        for index in reversed(range(width)):
            next_cut[index] = index + 1 if index + 1 in cuts else next_cut[index + 1]
        best: list[tuple[float, int]] = [(0, 0)]
        for high in range(1, width + 1):
            if starts[high] == high:
                return []
            best.append(
                min(
                    (best[low][0] + _LIMB_NEURONS + 2 * max(high - next_cut[low], 0), low)
                    for low in range(starts[high], high)
                )
            )
        limbs, high = [], width
        while high:
            low = best[high][1]
            limbs.append(Limb(low, min(next_cut[low], high), high))
            high = low
        return limbs[::-1]

    def _chain_limbs(self, word: Chain) -> list[Limb]:
        limbs, low = [], 0
        largest = 1 << self._room >> (3 if self._prices.layer else 1)  # a shallow carry is two long ramps
        largest = min(largest, 1 << self._value_bits)
        while low < len(word.columns):
            high = low + sum(1 for _ in takewhile(lambda pair: pair[1] <= largest, word.weights(low)))
            if high == low:
                return []
            limbs.append(Limb(low, high, high))
            low = high
        return limbs

    def _equality_limbs(self, word: Equality) -> list[Limb]:
        """The distances of all the limbs meet in one row."""
        width = len(word.pairs)
        for size in range(min(self._room - 1, self._value_bits), 1, -1):
            if (2 * -(-width // size) << size) + len(word.conditions) < 1 << self._room:
                return [Limb(low, high, high) for low, high in pairwise([*range(0, width, size), width])]
        return []

    def _is_shifter(self, word: Word) -> bool:
        moved = (isinstance(run.word, Switch) and run.place != run.low for run in self._runs[word])
        return isinstance(word, Switch) and any(moved)

    def _pays(self, word: Word, upstream: float) -> bool:
        if self._prices.layer:
            # Thresholds shorten every carry chain. But selecting is shallow already, and extracting bits is not.
            if isinstance(word, Sum | Chain):
                return self._as_gates(word) >= self._cost(_SHORTEST_CHAIN, 0)
            if isinstance(word, Switch) and any(isinstance(run.word, Sum) for run in self._runs[word]):
                return any(limb.middle > limb.low + 1 for limb in word.limbs) or upstream > 0
            if isinstance(word, Switch) and any(limb.middle < limb.high for limb in word.limbs):
                return False
        return self._as_limbs(word, word.limbs) < self._as_gates(word) + upstream

    def choose(self) -> Words:
        reads: Counter[Word] = Counter()
        for word, runs in self._runs.items():
            for run in runs if len(word.bits) > 1 else ():  # a comparison pays without a share
                reads[run.word] += run.high - run.low
        # What a reader saves on each bit of a word by taking runs of it, and not single bits.
        saving: dict[Word, float] = {}

        def upstream(runs: list[Run]) -> float:
            return sum(saving[run.word] * (run.high - run.low) for run in runs)

        for word in self._words:
            saving[word] = 0
            if len(word.bits) > 1 and (limbs := self._limbs(word, self._needed[word], set())):
                gates = self._as_gates(word) + upstream(self._runs[word])
                apart = [limb._replace(middle=limb.low) for limb in limbs]
                as_runs, as_bits = (min(gates, self._as_limbs(word, choice)) for choice in (limbs, apart))
                saving[word] = (as_bits - as_runs) / (reads[word] or len(word.bits))
        chosen = []
        for word in reversed(self._words.all):
            runs = self._runs[word]
            word.limbs = self._limbs(word, self._needed[word], self._cuts[word])
            if word.limbs and self._pays(word, upstream(runs)):
                chosen.append(word)
                for run in runs:
                    inner = (limb.low - run.place + run.low for limb in word.stretches())
                    self._cuts[run.word].update((run.low, run.high), (cut for cut in inner if run.low < cut < run.high))
            else:
                for run in runs:
                    self._needed[run.word].update(range(run.low, run.high))
        return Words(reversed(chosen))
