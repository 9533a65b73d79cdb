"""Checking a log record by record, under the rules of `reluc.ir.draft`.

Every equation and range that is admitted is true on all inputs, because its reason uses only those admitted before it.
"""

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import XOR, Circuit
from reluc.ir.draft import ABSORB, DIGITS, LINEAR, NEXT_DIGIT, RULE, WINDOW
from reluc.proof import facts
from reluc.proof.budget import Budget, CertificateError
from reluc.proof.diagrams import TooLarge
from reluc.proof.equations import ONE, Equations, Form, Record
from reluc.proof.facts import AT, DETAIL, STEPS
from reluc.proof.wide_windows import WideWindows

_RULE_NAMES = ("INTERVAL", "WINDOW", "LINEAR", "DIGITS", "NEXT_DIGIT", "ABSORB", "RESTORE", "FORGET")
_CAUSES = {
    facts.OVERFLOW: "its sums could overflow int64",
    facts.BAD_RANGE: "its range does not follow by interval arithmetic",
    facts.NEVER_SEEN: "no earlier record has this equation",
    facts.NOT_NEW: "this rule is for definitions only",
    facts.NOT_A_GATE: "its target is no gate",
}
_QUICK_WORK = 1 << 17  # steps of listing cases, past which decision diagrams get the first try
_MOST_WORK = 1 << 32
_SHOWN = 12  # terms or leaves in a message


def replay(circuit: Circuit, log: Array, budget: Budget | None = None) -> Equations:
    """The equations that the log proves. Raises CertificateError at the first record that it does not."""
    if not facts.is_well_formed(circuit):
        raise CertificateError("the certificate's circuit is malformed")
    if log.ndim != 1 or log.dtype != np.int64:
        raise CertificateError("the certificate's log is not a list of int64")
    log = np.ascontiguousarray(log)
    end, variables = facts.scan(log, 1 + circuit.input_count, circuit.nodes)
    if end < len(log):
        raise CertificateError(
            f"the record at {end} is cut short, has an input as its target, or names an unknown rule or variable: "
            f"{log[end : end + 24].tolist()}, with {variables} variables so far"
        )
    equations = Equations(circuit, log, variables, budget or Budget())
    try:
        _admit_all(equations)
    except CertificateError as error:
        at = equations.progress.item(AT)
        raise CertificateError(f"the record at {at} fails: {error.cause}; {_shown(equations.record(at))}") from None
    return equations


def _admit_all(equations: Equations) -> None:
    progress = equations.progress
    arrays = (
        equations.ops, equations.starts, equations.operands, equations.log, equations.facts, progress,
        equations.order, equations.stack,
        np.zeros((facts.SLOTS, facts.LANES), np.int16), np.zeros((facts.SLOTS, facts.LANES), np.int64),
        np.zeros(len(equations.log) // facts.HEADER + 1, np.int64),
    )  # fmt: skip
    windows = WideWindows(equations)
    vouched_until, unwieldy = 0, -1
    while True:
        listing = progress[AT] == unwieldy
        status = facts.advance(*arrays, vouched_until, _MOST_WORK if listing else _QUICK_WORK)
        equations.budget.spend(500 + progress.item(STEPS))
        progress[STEPS] = 0
        if status == facts.FINE:
            return
        if status == facts.PAUSED:
            continue
        at = progress.item(AT)
        record = equations.record(at)
        if status in _CAUSES:
            raise CertificateError(_CAUSES[status])
        if status == facts.FALSE_CASE:
            raise _false_window(_case_values(equations, record, progress.item(DETAIL)))
        if status != facts.ELSEWHERE:
            raise equations.walk_error(status)
        if at == unwieldy:
            raise CertificateError("the window is too wide to list, and its decision diagrams are too large")
        if record.rule != WINDOW:
            vouched_until = _check_algebra(equations, record)
            continue
        try:
            if (case := windows.false_case(record)) is not None:
                raise _false_window(case)
            vouched_until = record.end
        except TooLarge:
            unwieldy = at


def _check_algebra(equations: Equations, record: Record) -> int:
    """Check a record that is no window, and return where the records so checked end."""
    if record.rule == DIGITS:
        return _check_digits(equations, record)
    if record.rule == LINEAR:
        _check_linear(equations, record)
    elif record.rule == ABSORB:
        _check_absorb(equations, record)
    else:
        raise CertificateError("no DIGITS record comes before it")
    return record.end


def _check_linear(equations: Equations, record: Record) -> None:
    if not equations.is_known(record.target):
        low, high = equations.interval(equations.substituted(record.add_to({}), record.leaves))
        if record.relu:
            low, high = max(low, 0), max(high, 0)
        if low < record.low or high > record.high:
            raise CertificateError(f"interval arithmetic gives only [{low}, {high}]")
        return
    old = equations.current(record.target)
    if record.relu and old and old.relu:
        difference = old.add_to({}, -1)
    elif not record.relu or equations.range(record.target)[0] >= 0:
        difference = {record.target: -1}
    else:
        raise CertificateError("the target may be negative")
    _require_zero(equations.substituted(record.add_to(difference), record.leaves))


def _check_digits(equations: Equations, first: Record) -> int:
    digits = [first]
    while digits[-1].end < len(equations.log) and equations.log[digits[-1].end + RULE] == NEXT_DIGIT:
        digits.append(equations.record(digits[-1].end))
    difference: Form = {}
    for place, digit in enumerate(digits):
        if digit.relu or not all(map(equations.is_known, (digit.target, *digit.reads))):
            raise CertificateError(f"digit {place} is not a linear claim")
        for low, high in (equations.range(digit.target), equations.interval(digit.add_to({}))):
            if low < 0 or high > 1:
                raise CertificateError(f"a side of digit {place} has the range [{low}, {high}], and so is no bit")
        digit.add_to(difference, -1 << place)
        difference[digit.target] = difference.get(digit.target, 0) + (1 << place)
    target = first.target
    is_parity = len(digits) == 1 and target not in first.leaves and not equations.current(target)
    if is_parity and equations.ops[target] == XOR:
        difference[target] -= 1
        for literal in equations.operands[equations.starts[target] : equations.starts[target + 1]].tolist():
            difference[literal >> 1] = difference.get(literal >> 1, 0) + 1
            difference[ONE] += literal & 1
    difference = equations.substituted(difference, first.leaves)
    _require_zero({variable: weight for variable, weight in difference.items() if weight % (1 << len(digits))})
    return digits[-1].end


def _check_absorb(equations: Equations, record: Record) -> None:
    outer = equations.current(record.target)
    inner = equations.current(record.leaves[0]) if len(record.leaves) == 1 else None
    if not (record.relu and outer and outer.relu and inner and inner.relu):
        raise CertificateError("it needs one leaf, and max(0, ...) in the leaf, the target and the claim")
    rest = equations.substituted(outer.add_to({}), record.witnesses)
    weight = rest.pop(inner.target, 0)
    if weight <= 0:
        raise CertificateError(f"the leaf has the weight {weight} in the target")
    if equations.interval(rest)[1] > 0:
        raise CertificateError(f"interval arithmetic lets {_shown_form(rest)} be positive")
    difference = record.add_to(inner.add_to(rest, weight), -1)
    _require_zero(equations.substituted(difference, record.witnesses) and equations.substituted(difference))


def _require_zero(difference: Form) -> None:
    if difference:
        raise CertificateError(f"after substitution the sides differ by {_shown_form(difference)}")


def _case_values(equations: Equations, record: Record, case: int) -> dict[int, int]:
    """The leaves' values in a listed case. A leaf takes its bits of the number where it is last named."""
    values = {}
    for leaf in reversed(dict.fromkeys(reversed(record.leaves))):
        low, high = equations.range(leaf)
        case, above_low = divmod(case, 1 << (high - low).bit_length())
        values[leaf] = low + above_low
    return values


def _false_window(case: dict[int, int]) -> CertificateError:
    values = ", ".join(f"v{leaf} = {value}" for leaf, value in case.items())
    return CertificateError(f"the equation or its range is false where {values or 'there are no leaves'}")


def _shown_form(form: Form) -> str:
    terms = [f"{weight:+}" + ("" if variable == ONE else f"·v{variable}") for variable, weight in form.items()]
    return " ".join(terms[:_SHOWN]) + (" ..." if len(terms) > _SHOWN else "")


def _shown(record: Record) -> str:
    form = _shown_form(record.add_to({}))
    return (
        f"it says v{record.target} = {f'max(0, {form})' if record.relu else form} in [{record.low}, {record.high}] "
        f"by {_RULE_NAMES[record.rule]}, with {len(record.leaves)} leaves {record.leaves[:_SHOWN]} "
        f"and {len(record.witnesses)} witnesses {record.witnesses[:_SHOWN]}"
    )
