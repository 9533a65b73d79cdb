"""Replaying a log, and saying why a record fails. The checks themselves are the kernel's."""

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.proof.budget import Budget, CertificateError, FalseForm, FalseWindow
from reluc.proof.kernel.admission import admit_all
from reluc.proof.kernel.equations import ONE, Equations, Form, Record
from reluc.proof.kernel.facts import AT, DETAIL

_RULE_NAMES = (
    "INTERVAL", "WINDOW", "LINEAR", "DIGITS", "NEXT_DIGIT", "ABSORB", "RESTORE", "FORGET",
    "CASES", "WORD", "SPLIT", "PRODUCT", "MEANING",
)  # fmt: skip
_SHOWN = 12  # terms or leaves in a message


def replay(circuit: Circuit, log: Array, budget: Budget | None = None) -> Equations:
    """The equations that the log proves. Raises CertificateError at the first record that it does not."""
    equations = Equations(circuit, log, budget or Budget())
    try:
        admit_all(equations)
    except CertificateError as error:
        at = equations.progress.item(AT)
        record, cause = equations.record(at), error.cause
        if isinstance(error, FalseForm):
            cause += f" {_shown_form(error.form)}"
        elif isinstance(error, FalseWindow):
            case = _listed_case(equations, record) if error.case is None else error.case
            cause += " " + (", ".join(f"v{leaf} = {value}" for leaf, value in case.items()) or "there are no leaves")
        raise CertificateError(f"the record at {at} fails: {cause}; {_shown(record)}") from None
    return equations


def _listed_case(equations: Equations, record: Record) -> dict[int, int]:
    """The leaves' values in the listed case that failed. A leaf takes its bits of the number where it is last named."""
    case = equations.progress.item(DETAIL)
    values = {}
    for leaf in reversed(dict.fromkeys(reversed(record.leaves))):
        low, high = equations.range(leaf)
        case, above_low = divmod(case, 1 << (high - low).bit_length())
        values[leaf] = low + above_low
    return values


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
