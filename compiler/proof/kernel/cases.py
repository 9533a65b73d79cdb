"""The rule CASES of `reluc.ir.word_rules`: a window whose leaves stay symbols, split on the signs of its neurons."""

from itertools import product
from math import gcd

from reluc.proof.budget import CertificateError, FalseForm
from reluc.proof.kernel.equations import ONE, Equations, Form, Record

_MOST_CASES = 256
_STEPS_A_TERM = 30  # of the budget, for each term that a bound looks at


def check_cases(equations: Equations, record: Record) -> None:
    claimed = [record.target] if equations.is_known(record.target) else []
    # The last root is walked first, and what the witnesses decide spares splitting the rest.
    passed = equations.cone([*claimed, *record.reads, *record.witnesses], [0, *record.leaves])
    steps = [*map(equations.current, passed), record]
    bits = [leaf for leaf in record.witnesses if leaf in record.leaves and equations.range(leaf) == (0, 1)]
    if None in steps or 1 << len(bits) > _MOST_CASES:
        raise CertificateError("its cases pass through a gate, or are too many")
    # A case is the next step, each variable's form so far, and forms that are not negative.
    cases: list[tuple[int, dict[int, Form], list[Form]]] = [
        (0, {bit: {ONE: value} for bit, value in zip(bits, values, strict=True)}, [])
        for values in product((0, 1), repeat=len(bits))
    ]
    splits = 0
    while cases:
        at, forms, facts = cases.pop()
        step = steps[at]
        assert step
        equations.budget.spend(_STEPS_A_TERM * (len(forms) + len(step.reads)))
        form = {ONE: step.bias}
        for read, weight in zip(step.reads, step.weights, strict=True):
            form = _combined(1, form, weight, forms.get(read, {read: 1}))
        options: list[tuple[Form, list[Form]]] = [(form, [])]
        if step.relu:
            low, high = _bounds(equations, form, facts)
            above = form, [_combined(1, form, -(low < 0), {ONE: 1})]
            below = Form(), [_combined(-1, form, 0, {})]
            options = [below] if high <= 0 else [above] if low >= 0 else [above, below]
        splits += len(options) - 1
        if splits > _MOST_CASES:
            raise CertificateError("its cases are too many")
        for value, learnt in options:
            if step is record:
                _conclude(equations, record, value, forms.get(record.target, {record.target: 1}), facts + learnt)
                continue
            (least, most), (low, high) = equations.range(step.target), equations.interval(value)
            learnt += [_combined(1, value, -least, {ONE: 1})] * (low < least)
            learnt += [_combined(-1, value, most, {ONE: 1})] * (high > most)
            if low <= most and least <= high:
                cases.append((at + 1, forms | {step.target: value}, facts + learnt))


def _conclude(equations: Equations, record: Record, form: Form, target: Form, facts: list[Form]) -> None:
    low, high = _bounds(equations, form, facts)
    if low > high:  # the case cannot happen
        return
    if low < record.low or high > record.high:
        raise FalseForm(f"in one case, bounds give only [{low}, {high}] for", form)
    if equations.is_known(record.target):
        difference = _combined(1, form, -1, target)
        low, high = _bounds(equations, difference, facts)
        if low < 0 or high > 0:
            raise FalseForm("in one case, the sides differ by", difference)


def _bounds(equations: Equations, form: Form, facts: list[Form]) -> tuple[int, int]:
    """Each multiple of a fact that cancels a term of the form gives a bound on one side."""
    low, high = equations.interval(form)
    for fact in facts:
        pairs = [(weight, fact[leaf]) for leaf, weight in form.items() if leaf != ONE and leaf in fact]
        for ours, theirs in {(a // gcd(a, b) * (1 if b > 0 else -1), abs(b) // gcd(a, b)) for a, b in pairs}:
            equations.budget.spend(_STEPS_A_TERM * (len(form) + len(fact)))
            least, most = equations.interval(_combined(theirs, form, -ours, fact))
            low, high = (max(low, -(-least // theirs)), high) if ours > 0 else (low, min(high, most // theirs))
    return low, high


def _combined(factor: int, form: Form, other_factor: int, other: Form) -> Form:
    total = {leaf: factor * weight for leaf, weight in form.items()}
    for leaf, weight in other.items():
        total[leaf] = total.get(leaf, 0) + other_factor * weight
    return {leaf: weight for leaf, weight in total.items() if weight}
