"""Which words pay, and where to cut them into limbs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate, pairwise, starmap, takewhile
from math import ceil

from reluc.ir.prices import SMALL_WEIGHT_BITS, Prices
from reluc.ir.settings import Settings
from reluc.passes.words.gates import Gates, depth_first
from reluc.passes.words.word import Chain, Equality, Limb, Run, Sum, Switch, Word, Words

_LIMB_NEURONS = 7  # what a boundary costs: it tends to reappear in every word that this one reads
_BIT_LEVEL_SAVING = 0.9  # what resubstitution leaves of the neurons that gates seem to need
_CHAINED_GATE = 0.6  # neurons; neighbouring ANDs and ORs of a chain share one
_REFRESHED_SUM, _REFRESHED_SWITCH = 0.5, 0.25  # about the shares of limbs that flattening gives a neuron
_WIRES_A_GATE = 6  # about the mean of a mapped neuron
_WIRES_A_DIGIT = 10  # of the two neurons that extract it, and of the remainder
_SHORTEST_CHAIN = 10  # neurons of a carry chain that the mapper makes as shallow as a word
_MOST_DIGITS_AT_ONCE = 5  # each more doubles the thresholds, and the windows that prove them
_LOOK_BACK = 12  # words beneath a switch in which the boundaries that it causes are counted


def digits_at_once(prices: Prices) -> int:
    """A group of k digits takes two levels, and two neurons for each of its 2^k - 1 thresholds."""
    return min(range(1, _MOST_DIGITS_AT_ONCE + 1), key=lambda k: prices.of_part(2 * (2**k - 1), 0, levels=2) / k)


def plan(graph: Gates, words: Words, settings: Settings) -> Words:
    """The words to lift, each after those that it reads, and with its limbs."""
    ordered, exposed = _in_order(graph, words)
    chosen = _Planner(ordered, exposed, settings).choose()
    # The gates of a word that was passed over may read other nodes than the word did.
    return _in_order(graph, chosen)[0]


def _in_order(graph: Gates, words: Words) -> tuple[Words, set[int]]:
    """The live words in order, less the most scattered of any that depend on each other; and the nodes read as bits."""
    exposed: set[int] = set()

    def reads(node: int) -> list[int]:
        if node not in words.places:
            sources = graph.reads(node)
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


def _gate_neurons(word: Word) -> float:
    match word:
        case Sum():
            return word.gates
        case Chain():  # a majority takes two neurons
            columns = zip(word.columns, word.quorums, strict=True)
            return sum(2 if 1 < quorum <= len(column) else _CHAINED_GATE for column, quorum in columns)
        case Equality():
            return len(word.pairs) + 1
    assert isinstance(word, Switch)
    return len(word.cubes) * len(word.bits)


class _Planner:
    """From the inputs up, it estimates what each word saves its readers. From the outputs down, it then decides on each
    word and its limbs, knowing where the chosen readers cut it."""

    def __init__(self, words: Words, exposed: set[int], settings: Settings) -> None:
        self._words, self._prices = words, settings.prices
        self._room = settings.largest_total.bit_length() - 1
        self._value_bits = settings.largest_value.bit_length() - 1
        self._runs = {word: [run for terms in word.operands() for run in words.split(terms)[0]] for word in words}
        self._places = {word: place for place, word in enumerate(words)}
        self._needed = {
            word: {index for index, literal in enumerate(word.bits) if literal >> 1 in exposed} for word in words
        }
        self._cuts: dict[Word, set[int]] = defaultdict(set)  # where the runs that lifted words read begin and end

    def _as_gates(self, word: Word) -> float:
        return self._prices.of_part(neurons := _gate_neurons(word), _WIRES_A_GATE * neurons) * _BIT_LEVEL_SAVING

    def _as_limbs(self, word: Word, limbs: list[Limb]) -> float:
        digits = sum(limb.high - max(limb.middle, limb.low + 1) for limb in limbs)
        terms = sum(literal > 1 for terms in word.operands() for literal, _ in terms)
        terms -= sum(run.high - run.low - 1 for run in self._runs[word])
        if isinstance(word, Chain | Equality):
            digits, neurons = 0, 2.0 * len(limbs) + isinstance(word, Equality)
            terms *= 1 + isinstance(word, Equality)
        elif isinstance(word, Sum):
            digits += sum((len(word.columns[limb.high - 1]) - 1).bit_length() for limb in limbs)
            neurons = _REFRESHED_SUM * len(limbs)
        else:
            assert isinstance(word, Switch)
            neurons = (len(word.cubes) + _REFRESHED_SWITCH) * len(limbs)
        weight_bits = SMALL_WEIGHT_BITS + limbs[-1].high / len(limbs) / 2
        return self._prices.of_part(neurons + 2 * digits, terms + 3 * neurons + _WIRES_A_DIGIT * digits, 0, weight_bits)

    def _added_levels(self, word: Word) -> float:
        """Thresholds shorten a carry chain. But selecting is shallow already, and extracting bits is not."""
        if isinstance(word, Sum | Chain):
            return min(_SHORTEST_CHAIN - _gate_neurons(word), 0)
        if any(isinstance(run.word, Sum) for run in self._runs[word]):  # else the sum's bits would be extracted
            return 0
        return 2 * ceil(max(limb.high - limb.middle for limb in word.limbs) / digits_at_once(self._prices))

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
        if isinstance(word, Chain):
            return self._chain_limbs(word)
        if isinstance(word, Equality):
            return self._equality_limbs(word)
        width, starts = len(word.bits), self._lowest_starts(word)
        cuts = cuts | needed | {index + 1 for index in needed}
        next_cut = [width] * (width + 1)
        for index in reversed(range(width)):
            next_cut[index] = index + 1 if index + 1 in cuts else next_cut[index + 1]

        def neurons(low: int, high: int) -> int:
            return _LIMB_NEURONS + 2 * max(high - next_cut[low], 0)

        best = [(0, 0)]  # for each end: the fewest neurons up to it, and where its last limb then starts
        for high in range(1, width + 1):
            if starts[high] == high:
                return []
            best.append(min((best[low][0] + neurons(low, high), low) for low in range(starts[high], high)))
        bounds = [width]
        while bounds[-1]:
            bounds.append(best[bounds[-1]][1])
        bounds.reverse()
        if isinstance(word, Switch) and starts[width] and len(needed) == width:
            # Readers of single bits prefer no boundary, so the limbs may suit the words beneath. Where those are read
            # shifted, limbs of one size can line up with themselves.
            longest = width - starts[width]
            even = ([*range(0, width, size), width] for size in range(longest, longest // 2, -1))
            choices = [bounds, *even]
            prices = [sum(starmap(neurons, pairwise(ends))) + self._boundaries_caused(word, ends) for ends in choices]
            bounds = choices[prices.index(min(prices))]
        return [Limb(low, min(next_cut[low], high), high) for low, high in pairwise(bounds)]

    def _boundaries_caused(self, word: Word, bounds: Iterable[int]) -> int:
        """In the nearest switches beneath a word, each of which then takes a neuron more."""
        cuts: dict[Word, set[int]] = defaultdict(set)
        total = 0
        for _ in range(_LOOK_BACK):
            for run in self._runs[word]:
                if isinstance(run.word, Switch):
                    cuts[run.word].update(run.cuts(bounds))
            if not cuts:
                break
            word = max(cuts, key=self._places.__getitem__)
            bounds = cuts.pop(word)
            total += len(bounds - self._cuts[word])
        return total

    def _chain_limbs(self, word: Chain) -> list[Limb]:
        limbs, low = [], 0
        # Two ramps save a level over a threshold. They take the limb's wires twice, and two bits more of precision.
        word.in_one_layer = self._prices.of_part(0, 2 * self._room, levels=-1) < 0
        largest = 1 << min(max(self._room - (3 if word.in_one_layer else 1), 0), self._value_bits)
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

    def _pays(self, word: Word, upstream: float) -> bool:
        price = self._as_limbs(word, word.limbs) + self._prices.of_part(0, 0, self._added_levels(word))
        return price < self._as_gates(word) + upstream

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
                    self._cuts[run.word].update(run.cuts(limb.low for limb in word.stretches()))
            else:
                for run in runs:
                    self._needed[run.word].update(range(run.low, run.high))
        return Words(reversed(chosen))
