"""Derive the activations' polynomials and write them to polynomials.h: `python tools/derive_polynomials.py`.

Each is a weighted minimax fit, found by Lawson's reweighted least squares. Coefficients are rounded to float32 from the
lowest power up, and the rest are fitted again after each, so that they make up for its rounding.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[np.float64]
Function: TypeAlias = Callable[[Values], Values]

HEADER = Path(__file__).parent.parent / "csrc/kernels/shared/chain/polynomials.h"


def nodes(low: float, high: float) -> Values:
    """Dense near both ends, and on neither of them nor on zero."""
    return (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)


def minimax(columns: Values, target: Values) -> Values:
    norms = np.linalg.norm(columns, axis=0)
    emphasis = np.ones_like(target)
    for _ in range(200):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(columns / norms * root[:, None], target * root, rcond=None)[0] / norms
        emphasis *= np.abs(columns @ solution - target)
        emphasis = emphasis / emphasis.max() + 1e-12
    return np.asarray(solution, np.float64)


def fit(x: Values, target: Values, weight: Values, degree: int, fixed: list[float]) -> tuple[list[float], float]:
    """Coefficients from the lowest power, which start with `fixed`, and the largest weighted error."""
    found = list(fixed)
    columns = np.vander(x, degree + 1, increasing=True) * weight[:, None]
    while len(found) <= degree:
        remainder = target * weight - columns[:, : len(found)] @ np.array(found)
        found.append(float(np.float32(minimax(columns[:, len(found) :], remainder)[0])))
    return found, float(np.abs(columns @ np.array(found) - target * weight).max())


def literal(value: float) -> str:
    return f"{np.float32(value)!s}F"


def table(name: str, meaning: str, coefficients: list[float], error: float) -> str:
    rows = "".join(f"    {literal(value)},\n" for value in coefficients)
    return f"/* {meaning}; error {error:.1e}. */\nstatic const float {name}[] = {{\n{rows}}};\n"


def relative(name: str, meaning: str, function: Function, x: Values, degree: int, fixed: list[float]) -> str:
    return table(name, meaning, *fit(x, function(x), 1 / np.abs(function(x)), degree, fixed))


def gelu_tail(name: str, meaning: str, tail: Function, end: float, degree: int) -> str:
    """log2 of a tail probability, and the argument at which it reaches -127, which the kernel turns into zero.

    The weight is that of an absolute error in a * tail(a). Its floor keeps the far tail's relative error moderate.
    """
    a = nodes(0, end)
    weight = math.log(2) * np.maximum(np.maximum(a, 1) * tail(a), 2e-7)
    coefficients, error = fit(a, np.log2(tail(a)), weight, degree, [-1])
    grid = np.arange(0, 2 * end, 2.0**-10)
    values = np.polynomial.polynomial.polyval(grid, coefficients)
    last = int(np.argmax(values <= -127))
    assert last > 0 and values[last] > -127.25 and (np.diff(values[: last + 1]) < 0).all()
    return table(name, meaning, coefficients, error) + f"static const float {name}_END = {literal(grid[last])};\n"


def normal_tail(a: Values) -> Values:
    return np.array([math.erfc(each / math.sqrt(2)) / 2 for each in a])


def normal_pieces() -> str:
    """A polynomial for each quarter, as a row for each power. The last piece is zero."""
    r = nodes(-1 / 8, 1 / 8)
    tails = [normal_tail(piece / 4 - r) for piece in range(31)]
    fits = [fit(r, tail, 1 / tail, 4, [] if piece else [0.5])[0] for piece, tail in enumerate(tails)]
    rows = ""
    for row in zip(*fits, [0.0] * 5, strict=True):
        lines = (", ".join(map(literal, row[at : at + 4])) for at in range(0, len(row), 4))
        rows += "    {" + ",\n     ".join(lines) + "},\n"
    meaning = "[power][i]: the normal distribution at r - i / 4, for |r| <= 1 / 8"
    return f"/* {meaning}. */\nstatic const float NORMAL_PIECES[][32] = {{\n{rows}}};\n"


def erf_exponent() -> str:
    """The weight is that of a relative error in erf."""
    a = nodes(0, 4)
    erf, erfc = (np.array([function(each) for each in a]) for function in (math.erf, math.erfc))
    return table("ERF_EXPONENT", "ln(erfc(a)) / a for 0 <= a <= 4", *fit(a, np.log(erfc) / a, a * erfc / erf, 9, []))


def main() -> None:
    reduced, mantissas = nodes(-0.3467, 0.3467), nodes(math.sqrt(0.5) - 1, math.sqrt(2) - 1)
    tables = [
        relative("EXPM1_RATIO", "(e^r - 1) / r for |r| <= ln(2) / 2", lambda r: np.expm1(r) / r, reduced, 5, [1]),
        relative("EXP2", "2^r for |r| <= 1 / 2", np.exp2, nodes(-0.5, 0.5), 5, [1]),
        relative(
            "LOG1P_RATIO", "ln(1 + f) / f for 1 / 2 <= (1 + f)^2 <= 2", lambda f: np.log1p(f) / f, mantissas, 9, [1]
        ),
        relative("SOFTPLUS_RATIO", "ln(1 + e) / e for 0 <= e <= 1", lambda e: np.log1p(e) / e, nodes(0, 1), 9, [1]),
        gelu_tail("GELU_TAIL", "log2(erfc(a / sqrt(2)) / 2) for a >= 0", normal_tail, 6.5, 8),
        normal_pieces(),
        erf_exponent(),
    ]
    opening = "/* Written by tools/derive_polynomials.py. Coefficients start at the lowest power. */\n#pragma once\n"
    HEADER.write_text("\n".join([opening + "// clang-format off\n", *tables]))


if __name__ == "__main__":
    main()
