"""Says whether this repo is really protected, and gives the fix for each gap."""

from argparse import ArgumentParser, Namespace

from skewguard.base.report import Report
from skewguard.config.context import Context
from skewguard.review import examining


def add_arguments(parser: ArgumentParser) -> None:
    """It has only the common options."""


def execute(args: Namespace, context: Context) -> Report:
    return examining.examine(context)
