"""Hostile calls of `lanewise.ops`. The primitives' scenarios go on to use such steps."""

from .arguments import post_op_arguments
from .verdicts import OPS, attempt, parameters_of


def make_step(choices, function):
    repr(attempt(function, **post_op_arguments(choices, function)))


SCENARIOS = {name: (1 + len(parameters_of(function)), make_step) for name, function in OPS.items()}
