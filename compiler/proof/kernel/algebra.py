"""The rules that substitute linear equations: LINEAR, DIGITS and ABSORB."""

from reluc.ir.circuit import XOR
from reluc.ir.draft import NEXT_DIGIT, RULE
from reluc.proof.budget import CertificateError, FalseForm
from reluc.proof.kernel.equations import ONE, Equations, Form, Record


def check_linear(equations: Equations, record: Record) -> None:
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


def check_digits(equations: Equations, first: Record) -> int:
    """Returns where the last digit's record ends."""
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


def check_absorb(equations: Equations, record: Record) -> None:
    outer = equations.current(record.target)
    inner = equations.current(record.leaves[0]) if len(record.leaves) == 1 else None
    if not (record.relu and outer and outer.relu and inner and inner.relu):
        raise CertificateError("it needs one leaf, and max(0, ...) in the leaf, the target and the claim")
    rest = equations.substituted(outer.add_to({}), record.witnesses)
    weight = rest.pop(inner.target, 0)
    if weight <= 0:
        raise CertificateError(f"the leaf has the weight {weight} in the target")
    if equations.interval(rest)[1] > 0:
        raise FalseForm("interval arithmetic lets this be positive:", rest)
    difference = record.add_to(inner.add_to(rest, weight), -1)
    _require_zero(equations.substituted(difference, record.witnesses) and equations.substituted(difference))


def _require_zero(difference: Form) -> None:
    if difference:
        raise FalseForm("after substitution the sides differ by", difference)
