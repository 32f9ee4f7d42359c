#!/bin/sh
# Installs the system packages that are missing for `demo`, `test` or `test-full`.
set -eu

packages="g++ cmake python3-venv python3-dev clang-19 llvm-19-dev openmpi-bin libopenmpi-dev
          libotf2-trace-dev libzstd-dev valgrind"
needs="Python 3.11+ with venv and headers, CMake 3.22+, a C++20 compiler, clang 19 with LLVM's
headers, Open MPI or MPICH with headers, and OTF2 3, zstd and Valgrind with headers"
if [ "$1" != demo ]; then
  tidy=clang-tidy-19
  grep -qs '^ID=debian' /etc/os-release && tidy=clang-tidy-22
  packages="$packages clang-format-19 $tidy libomp-19-dev mpich libmpich-dev otf2-tools
            gfortran flang-19 lammps lammps-examples hpcc libsimgrid-dev chromium
            lld-19 autoconf automake libtool iproute2 ccache hwloc-nox"
  needs="$needs; and for the tests clang-format, clang-tidy, libomp, gfortran, flang, lld, both MPIs,
Autotools, otf2-print, LAMMPS with its examples, HPCC, EZTrace, SimGrid, ccache, hwloc, tc and Chromium"
fi
if [ "$1" = test-full ]; then
  packages="$packages clang-22 llvm-22-dev flang-22 lld-22 git zsh fish quantum-espresso
            quantum-espresso-data"
  needs="$needs; and git, zsh, fish, Quantum ESPRESSO, and LLVM 22 with its headers, clang, flang and lld"
fi

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed for you. Foretrace needs $needs."
  echo "Debian calls them:" $packages
  exit 0
fi

missing=
for package in $packages; do
  # Ubuntu has Chromium under another name.
  [ "$package" = chromium ] && command -v chromium-browser >/dev/null && continue
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [ "$status" = installed ] || missing="$missing $package"
done
# EZTrace's package conflicts with libomp-19-dev, so it is only unpacked.
eztrace="${XDG_CACHE_HOME:-$HOME/.cache}/foretrace-peers/eztrace"
unpack=
[ "$1" = demo ] || [ -d "$eztrace" ] || command -v eztrace >/dev/null || unpack=yes
[ -n "$missing$unpack" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
  command -v sudo >/dev/null || { echo "There is no sudo. Install as root:$missing" >&2; exit 1; }
  as_root=sudo
fi
[ -z "$missing" ] || echo "Installing with apt-get:$missing"
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing

if [ -n "$unpack" ]; then
  echo "Unpacking EZTrace into $eztrace"
  mkdir -p "$eztrace.partial"
  cd "$eztrace.partial"
  apt-get download -qq -o APT::Sandbox::User="$(id -un)" eztrace libeztrace0
  for archive in *.deb; do dpkg -x "$archive" . && rm "$archive"; done
  mv "$eztrace.partial" "$eztrace"
fi
