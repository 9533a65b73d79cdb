"""Small binary decision diagrams. A function is the number of its node, and 0 and 1 are the constants."""

from collections import defaultdict

MOST_LEVELS = 600  # operations recurse once a level


class TooLarge(Exception):
    pass


class Diagrams:
    def __init__(self, levels: int, most_steps: int) -> None:
        self.levels = levels
        self._nodes = [(levels, 0, 0), (levels, 1, 1)]  # level, then the function where that variable is 0, and 1
        self._unique: dict[tuple[int, int, int], int] = {}
        self._memo: dict[tuple[int, int, int], int] = {}
        self._most_steps = most_steps

    @property
    def steps(self) -> int:
        return len(self._memo)

    def variable(self, level: int, negated: int = 0) -> int:
        return self._node(level, negated, 1 - negated)

    def _node(self, level: int, low: int, high: int) -> int:
        if low == high:
            return low
        key = level, low, high
        if key not in self._unique:
            self._unique[key] = len(self._nodes)
            self._nodes.append(key)
        return self._unique[key]

    def choice(self, select: int, if_one: int, if_zero: int) -> int:
        if select < 2 or if_one == if_zero:
            return if_one if select else if_zero
        if if_one == 1 and if_zero == 0:
            return select
        key = select, if_one, if_zero
        if key not in self._memo:
            if len(self._memo) > self._most_steps:
                raise TooLarge
            s, a, b = self._nodes[select], self._nodes[if_one], self._nodes[if_zero]
            level = min(s[0], a[0], b[0])
            _, s0, s1 = s if s[0] == level else (0, select, select)
            _, a0, a1 = a if a[0] == level else (0, if_one, if_one)
            _, b0, b1 = b if b[0] == level else (0, if_zero, if_zero)
            self._memo[key] = self._node(level, self.choice(s0, a0, b0), self.choice(s1, a1, b1))
        return self._memo[key]

    def value(self, function: int, values: list[int]) -> int:
        while function > 1:
            node = self._nodes[function]
            function = node[1 + values[node[0]]]
        return function

    def influences(self, function: int) -> tuple[int, dict[int, int]]:
        """The cases that give 1; and for each level that is read, how much its variable adds, in a common unit."""
        nodes, found, stack = self._nodes, {0, 1, function}, [function]
        while stack:
            for child in nodes[stack.pop()][1:]:
                if child not in found:
                    found.add(child)
                    stack.append(child)
        order = sorted(found)[2:]
        ones = {0: 0, 1: 1 << self.levels}
        for node in order:
            ones[node] = (ones[nodes[node][1]] + ones[nodes[node][2]]) >> 1
        reach = defaultdict(int, {function: 1 << self.levels})
        influences: dict[int, int] = defaultdict(int)
        for node in reversed(order):
            level, low, high = nodes[node]
            influences[level] += reach[node] * (ones[high] - ones[low])
            reach[low] += reach[node] >> 1
            reach[high] += reach[node] >> 1
        return ones[function], influences
