#!/bin/sh
# Runs pytest on these tests in a network namespace that has only loopback, so that Ray can reach nothing else.
# Usage: run.sh PYTHON [PYTEST ARGUMENTS]
set -eu
cd "$(dirname "$0")/.."
python=$1
shift
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$python" -m pytest --quiet -o testpaths=cluster_tests "$@"
