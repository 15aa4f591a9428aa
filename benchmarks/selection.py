"""The options with which a timed command chooses its cases."""

import argparse

from .cases import Case, select
from .random_set import random_set
from .standard_set import STANDARD
from .timing import ROUNDS


def add_patterns(parser: argparse.ArgumentParser) -> None:
    text = "a group, or words that a case's name must all contain; several patterns add up"
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help=text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_patterns(parser)
    parser.add_argument("--random", type=int, metavar="SEED", help="draw the cases at random instead")
    parser.add_argument("--count", type=int, default=36, help="how many to draw, before the patterns choose")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="turns each; take more on a busy machine")


def chosen(args: argparse.Namespace) -> list[Case]:
    return select(STANDARD if args.random is None else random_set(args.random, args.count), args.patterns)
