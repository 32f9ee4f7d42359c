#!/bin/sh
# Installs Open MPI 5 and MPICH 5 from conda-forge for `make test-full`, beside the system's own.
set -eu

peers="${XDG_CACHE_HOME:-$HOME/.cache}/foretrace-peers"

for name in openmpi mpich; do
  prefix="$peers/${name}5"
  [ -e "$prefix/installed" ] && continue
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH. It is needed to install $name 5 into $prefix." >&2
    exit 1
  fi
  echo "Installing $name 5 into $prefix"
  # The prefix is written into the programs, so an interrupted install is redone in place.
  rm -rf "$prefix"
  # Builds named external_* are empty, and stand for an MPI of the system's.
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "$name=5.*=h*"
  touch "$prefix/installed"
done
