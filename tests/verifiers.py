"""Outside opinions on a VNN-COMP instance, from its two files alone."""

import os
import re
import subprocess

import numpy as np


def bounds_of(vnnlib):
    """For X and for Y, an array [variables, 2] of lower and upper bounds."""
    text = vnnlib.read_text()
    bounds = {name: np.tile([-np.inf, np.inf], (text.count(f"(declare-const {name}_"), 1)) for name in "XY"}
    assertions = re.findall(r"^\(assert \((<=|>=) ([XY])_(\d+) ([\d.]+)\)\)$", text, re.MULTILINE)
    assert len(assertions) == text.count("(assert")
    for relation, name, index, value in assertions:
        bounds[name][int(index), int(relation == "<=")] = float(value)
    return bounds["X"], bounds["Y"]


def milp_verdict(onnx_path, vnnlib, slack=0.0):
    """The big-M encoding, with the bounds on the outputs loosened by `slack`."""
    import onnx
    from scipy.optimize import Bounds, LinearConstraint, milp

    graph = onnx.load(onnx_path).graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor).astype(float) for tensor in graph.initializer}
    *layers, readout = [[arrays[name] for name in node.input[1:]] for node in graph.node if node.op_type == "Gemm"]
    box, wanted = bounds_of(vnnlib)
    count = len(box) + 2 * sum(len(bias) for _, bias in layers)
    unit = np.eye(count)
    low, high, integral = np.zeros(count), np.ones(count), np.zeros(count)
    before, constraints = np.arange(len(box)), []
    low[before], high[before] = box.T
    # Past the snapping layers, only points with g <= 1/4 matter, where no value exceeds the 8 bits of precision.
    for depth, (matrix, bias) in enumerate(layers):
        values = before[-1] + 1 + (len(before) if depth else 0) + np.arange(len(bias))
        active = values + len(bias)
        most = np.maximum(np.maximum(matrix, 0) @ high[before] + bias, 0)
        least = np.minimum(np.minimum(matrix, 0) @ high[before] + bias, 0)
        high[values], integral[active] = np.minimum(most, 256), 1
        excess = unit[values] - matrix @ unit[before]
        constraints += [
            LinearConstraint(excess, bias, np.inf),
            LinearConstraint(excess - least[:, None] * unit[active], -np.inf, bias - least),
            LinearConstraint(unit[values] - high[values, None] * unit[active], -np.inf, 0),
        ]
        before = values
    matrix, bias = readout
    constraints.append(
        LinearConstraint(matrix @ unit[before], wanted[:, 0] - bias - slack, wanted[:, 1] - bias + slack)
    )
    result = milp(
        np.zeros(count),
        integrality=integral,
        bounds=Bounds(low, high),
        constraints=constraints,
        options={"time_limit": 60},
    )
    return {0: "sat", 2: "unsat"}.get(result.status, "timeout")


def vibecheck_verdict(onnx_path, vnnlib, seconds=30):
    """`sat`, `unsat`, `unknown` or `timed-out`, from the verifier that the package vibecheck-nn installs."""
    command = ["vibecheck", "verify", str(vnnlib), "--network", f"N={onnx_path}", "--timeout", str(seconds)]
    alone = os.environ | {"OMP_NUM_THREADS": "1"}  # its threads spin on a busy machine
    try:
        run = subprocess.run(command, capture_output=True, text=True, timeout=60 + 2 * seconds, env=alone)
    except subprocess.TimeoutExpired:
        return "timed-out"
    assert run.stdout, run.stderr
    return run.stdout.split()[0]
