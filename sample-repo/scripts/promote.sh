#!/bin/sh
# Stands for whatever acts on a score. `skewguard promote` starts it, and only after a pass.
set -eu
echo "Promoting $1, on the verdict in $SKEWGUARD_VERDICT"
