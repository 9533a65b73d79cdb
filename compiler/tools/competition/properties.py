"""The property of every instance, in both versions of VNN-LIB. It states the counterexample: `sat` means that some
input meets every assertion."""

_COMMENT = "; Is there an input near a bit vector (output 1 is the distance) on which the circuit (output 0) gives 1?"


def vnnlib_1(inputs: int) -> str:
    names = [*(f"X_{at}" for at in range(inputs)), "Y_0", "Y_1"]
    return _text([f"(declare-const {name} Real)" for name in names], names)


def vnnlib_2(inputs: int) -> str:
    declarations = [
        "(vnnlib-version <2.0>)",
        "",
        "(declare-network N",
        f"    (declare-input X float32 [1, {inputs}])",
        "    (declare-output Y float32 [1, 2])",
        ")",
    ]
    return _text(declarations, [*(f"X[0, {at}]" for at in range(inputs)), "Y[0, 0]", "Y[0, 1]"])


def _text(declarations: list[str], names: list[str]) -> str:
    *inputs, output, distance = names
    box = (line for name in inputs for line in (f"(assert (<= {name} 1.0))", f"(assert (>= {name} 0.0))"))
    wanted = f"(assert (>= {output} 0.5))", f"(assert (<= {distance} 0.125))"
    return "\n".join([_COMMENT, "", *declarations, "", *box, "", *wanted, ""])
