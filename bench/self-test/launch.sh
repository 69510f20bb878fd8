#!/bin/sh
# The entry of the self-test's archive. It needs no network and no Node, and leaves nothing behind but its report.
set -eu
here=$(dirname "$(readlink -f "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
export TMPDIR="$scratch" ORT_DISABLE_TELEMETRY=1 HF_HUB_OFFLINE=1 PYTHONPATH="$here/trainer${PYTHONPATH:+:$PYTHONPATH}"

# Verdicts on random models are not worth keeping, but a CUDA provider that is installed must still be found.
mkdir -p "$scratch/cache/merci-lens"
ln -s "${XDG_CACHE_HOME:-$HOME/.cache}/merci-lens/cuda" "$scratch/cache/merci-lens/cuda"
export XDG_CACHE_HOME="$scratch/cache"

# Servers often have a Vulkan driver and no loader for it.
/sbin/ldconfig -p | grep -q libvulkan.so.1 || export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$here/lib"
"$here/node" "$here/bench/self-test.mjs" "$@"
