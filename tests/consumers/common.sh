# shellcheck shell=bash
# For the checks in this folder: each works as a user would, in an empty folder outside the checkout.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
here=$root/tests/consumers
cd "$root" || exit
# shellcheck source=tools/scripts/deps.sh
source tools/scripts/deps.sh
speed_up_clang

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
cp "$here/app.cu" .

# The libraries that quickstart got, as if they were the system's.
if [[ -d $deps/libs ]]; then
  export CPLUS_INCLUDE_PATH=$deps/libs/include${CPLUS_INCLUDE_PATH:+:$CPLUS_INCLUDE_PATH}
  export LIBRARY_PATH=$deps/libs/lib${LIBRARY_PATH:+:$LIBRARY_PATH}
  export LD_LIBRARY_PATH=$deps/libs/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export PKG_CONFIG_PATH=$deps/libs/lib/pkgconfig CMAKE_PREFIX_PATH=$deps/libs
fi

fail() { echo "Failed: $*" && exit 1; }
skip() { echo "Skipped: $*" && exit 77; }

needs() {
  local program
  for program; do has_program "$program" || skip "needs $program"; done
}

on_gpu() { has_program nvcc && has_gpu; }

# Kernels that cannot run here need not be optimised.
compile_kernels_quickly() {
  if has_program nvcc && ! has_gpu && [[ $(nvcc --help) == *Ofast-compile* ]]; then
    export NVCC_APPEND_FLAGS=-Ofc=max
  fi
}

# For checks that are not about the host compiler: clang builds a session in half the time.
prefer_clang() { if has_program clang++; then export CXX=${CXX:-clang++}; fi; }

# compile ARGUMENT...: for the GPU if there is one, and else for the emulator. The first is the source.
compile() {
  if on_gpu; then
    nvcc -std=c++17 -arch=native -Xcompiler=-fPIC -x cu "$@"
  else
    ${CXX:-c++} -std=c++17 -fPIC -DAUTOKERNEL_EMULATE -x c++ "$1" -x none "${@:2}" -pthread -ldl
  fi
}

# Runs what was built from app.cu.
run_app() { "$1" || fail "$1 exited with $?"; }
