"""Which snapshots a commit, a push, the server or a range must judge, and the hooks that ask."""

LOCKSTEP, FLAGS = "lockstep", "flags"  # the halves of a check
