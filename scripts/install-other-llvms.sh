#!/bin/sh
# Installs from conda-forge, for `make test-full`, the versions of LLVM that Debian 12 lacks.
set -eu

peers="${XDG_CACHE_HOME:-$HOME/.cache}/foretrace-peers"

for major in 18 20 21; do
  prefix="$peers/llvm$major"
  [ -e "$prefix/installed" ] && continue
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on PATH. It is needed to install LLVM $major into $prefix." >&2
    exit 1
  fi
  echo "Installing LLVM $major into $prefix"
  rm -rf "$prefix"
  # clang 18 cannot compile the headers of the newest libstdc++.
  [ "$major" = 18 ] && older="libstdcxx-devel_linux-64=13 libgcc-devel_linux-64=13" || older=
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "llvmdev=$major" "clangxx=$major" $older
  touch "$prefix/installed"
done
