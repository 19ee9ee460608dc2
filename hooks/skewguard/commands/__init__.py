"""One file a command, imported only when called.

Each has `add_arguments(parser)` and `execute(args, context) -> Report`, and its docstring is its
help.
"""

import argparse

COMMANDS = {
    "init": "Adopt a corpus: write the config and a first manifest",
    "check": "Check lockstep and opt-outs in the index, the working tree or commits",
    "sync": "Accept the changes that you name into the manifest",
    "hash": "Print the corpus and oracle hashes",
    "waive": "Record an opt-out for its code owners to review",
    "run": "Run a harness, on all scenarios or the stale ones, and bind its results",
    "gate": "Judge stored results: integrity first, then safety",
    "diff": "Show a reviewer what a change does to scenarios, opt-outs and policy",
    "install": "Install plain git hooks, or a server's pre-receive hook",
    "doctor": "Say whether this repo is really protected",
    "hook": "",  # what `install` has git call
}


def filled(text: str) -> str:
    """The type of an option that must not be empty."""
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty; is a variable unset?")
    return text
