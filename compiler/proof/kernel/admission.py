"""Checking a log record by record, under the rules of `reluc.ir.draft`.

Every equation and range that is admitted is true on all inputs, because its reason uses only those admitted before it.
Compiled code admits the common records by itself, and stops at the others, which Python checks and vouches for.
"""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.draft import (
    ABSORB,
    BIAS,
    DIGITS,
    FORGET,
    HEADER,
    HIGH,
    INTERVAL,
    LINEAR,
    LOW,
    NO_RECORD,
    RELU,
    RESTORE,
    RULE,
    TARGET,
    TERMS,
    WINDOW,
)
from reluc.ir.jit import kernel, subkernel
from reluc.ir.word_rules import CASES
from reluc.proof.budget import CertificateError
from reluc.proof.kernel.algebra import check_absorb, check_digits, check_linear
from reluc.proof.kernel.cases import check_cases
from reluc.proof.kernel.diagrams import TooLarge
from reluc.proof.kernel.equations import Equations, Record
from reluc.proof.kernel.facts import (
    AT,
    BAD_RANGE,
    ELSEWHERE,
    FINE,
    LATEST,
    LEAST,
    MAX_REACH,
    MOST,
    NEVER_SEEN,
    NOT_A_GATE,
    NOT_NEW,
    OVERFLOW,
    PAUSED,
    REACH,
    RECORD,
    RECTIFIED,
    STEPS,
    VARIABLES,
    record_end,
)
from reluc.proof.kernel.listing import LANES, SLOTS, window_status
from reluc.proof.kernel.wide_windows import WideWindows
from reluc.proof.kernel.words import Words

_QUICK_WORK = 1 << 17  # steps of listing cases, past which decision diagrams get the first try
_MOST_WORK = 1 << 32  # steps of listing cases, once diagrams have failed
_PAUSE_STEPS: Final = 1 << 22  # between two looks at the budget


def admit_all(equations: Equations) -> None:
    """Raises CertificateError, with `progress[AT]` at the first record that does not follow."""
    progress = equations.progress
    arrays = (
        equations.ops, equations.starts, equations.operands, equations.log, equations.facts, progress,
        equations.order, equations.stack, np.zeros((SLOTS, LANES), np.int16), np.zeros((SLOTS, LANES), np.int64),
        np.zeros(len(equations.log) // HEADER + 1, np.int64),
    )  # fmt: skip
    windows, words = WideWindows(equations), Words(equations)
    vouched_until, unwieldy = 0, -1
    while True:
        status = _advance(*arrays, vouched_until, _MOST_WORK if progress[AT] == unwieldy else _QUICK_WORK)
        equations.budget.spend(500 + progress.item(STEPS))
        progress[STEPS] = 0
        if status == FINE:
            return
        if status == PAUSED:
            continue
        if status != ELSEWHERE:
            raise equations.error(status)
        if progress[AT] == unwieldy:
            raise CertificateError("the window is too wide to list, and its decision diagrams are too large")
        try:
            vouched_until = _check(equations, windows, words, equations.record(progress.item(AT)))
        except TooLarge:
            unwieldy = progress.item(AT)


def _check(equations: Equations, windows: WideWindows, words: Words, record: Record) -> int:
    """Check a record, and return where the records so checked end."""
    if record.rule == DIGITS:
        return check_digits(equations, record)
    if record.rule == WINDOW:
        windows.check(record)
    elif record.rule == LINEAR:
        check_linear(equations, record)
    elif record.rule == ABSORB:
        check_absorb(equations, record)
    elif record.rule == CASES:
        check_cases(equations, record)
    elif record.rule > CASES:
        words.check(record)
    else:
        raise CertificateError("no DIGITS record comes before it")
    return record.end


@subkernel
def _was_recorded(log: Array, at: int, before: int, earlier: Array) -> bool:
    while before != NO_RECORD:
        same = log[before + RELU] == log[at + RELU] and log[before + BIAS] == log[at + BIAS]
        if same and log[before + TERMS] == log[at + TERMS]:
            for word in range(HEADER, HEADER + 2 * log[at + TERMS]):
                same &= log[before + word] == log[at + word]
            if same:
                return True
        before = earlier[before // HEADER]
    return False


@kernel
def _advance(
    ops: Array, starts: Array, operands: Array, log: Array, facts: Array, progress: Array, order: Array, stack: Array,
    short: Array, long: Array, earlier: Array, vouched_until: int, most_work: int,
) -> int:  # fmt: skip
    """Admit records of a scanned log from `progress[AT]` on. The caller has checked those before `vouched_until`."""
    while progress[AT] < len(log):
        at = progress[AT]
        if progress[STEPS] > _PAUSE_STEPS:
            return PAUSED
        progress[STEPS] += 4 + log[at + TERMS]
        target, rule = log[at + TARGET], log[at + RULE]
        if rule == FORGET:
            if target >= len(ops):
                return NOT_A_GATE
            facts[target, RECORD], progress[AT] = NO_RECORD, record_end(log, at)
            continue
        low = high = log[at + BIAS]
        reach = abs(float(low))
        for term in range(at + HEADER, at + HEADER + 2 * log[at + TERMS], 2):
            one, other = facts[log[term], LEAST], facts[log[term], MOST]
            weight = log[term + 1]
            reach += abs(float(weight)) * max(abs(float(one)), abs(float(other)))
            low += min(weight * one, weight * other)
            high += max(weight * one, weight * other)
        if reach > MAX_REACH:
            return OVERFLOW
        if log[at + RELU]:
            low, high = max(low, 0), max(high, 0)
        is_claim = target < progress[VARIABLES]
        follows = log[at + LOW] <= low and high <= log[at + HIGH]
        tight_low, tight_high = max(low, log[at + LOW]), min(high, log[at + HIGH])
        if is_claim:
            low, high = max(low, facts[target, LEAST]), min(high, facts[target, MOST])
            follows = log[at + LOW] <= low and high <= log[at + HIGH]
        if rule >= CASES:
            status = FINE if at < vouched_until else ELSEWHERE
        elif not is_claim and follows:
            status = FINE
        elif at < vouched_until:
            status = FINE if follows or rule == WINDOW or not is_claim else BAD_RANGE
        elif rule == WINDOW:
            status = window_status(
                ops, starts, operands, log, facts, progress, order, stack,
                short, long, tight_low, tight_high, np.int64(reach), most_work,
            )  # fmt: skip
        elif not is_claim:
            status = ELSEWHERE if rule == LINEAR else BAD_RANGE
        elif rule == INTERVAL:
            status = NOT_NEW
        elif rule == RESTORE:
            seen = _was_recorded(log, at, facts[target, LATEST], earlier)
            status = NEVER_SEEN if not seen else FINE if follows else BAD_RANGE
        else:
            status = ELSEWHERE
        if status != FINE:
            return status
        earlier[at // HEADER] = facts[target, LATEST]
        facts[target, RECORD], facts[target, LATEST], facts[target, REACH] = at, at, np.int64(reach)
        facts[target, LEAST], facts[target, MOST] = max(low, tight_low), min(high, tight_high)
        if log[at + RELU]:
            facts[target, RECTIFIED] = at
        progress[VARIABLES] += not is_claim
        progress[AT] = record_end(log, at)
    return FINE
