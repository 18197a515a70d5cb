# shellcheck shell=bash
# Finds what the build needs, and gets what is missing. Sourced from the project's root.

deps=$PWD/.deps
PATH=$deps/tools/bin:$deps/node/node_modules/.bin:$PATH

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@" && exit 1; }
has_program() { command -v "$1" >/dev/null; }

# The Toolkit's installers leave nvcc off the PATH.
has_program nvcc || PATH=$PATH:${CUDA_HOME:-${CUDA_PATH:-/usr/local/cuda}}/bin

has_gpu() {
  [[ ${CUDA_VISIBLE_DEVICES-0} != @(|-1) ]] || return 1
  if has_program nvidia-smi; then nvidia-smi -L &>/dev/null; else [[ -e /dev/nvidia0 ]]; fi
}

# Huge pages for malloc save clang and nvcc up to a third of their time, in page faults.
speed_up_clang() { export GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864; }

# Prints where the compiler finds the header, or fails.
header_path() {
  echo "#include <$1>" | ${CXX:-c++} -std=c++17 -isystem "$deps/libs/include" -M -x c++ - 2>/dev/null |
    tr -s ' ' '\n' | grep "/$1\$" | sed -n 1p | grep .
}

has_header() { header_path "$1" >/dev/null; }

# NAME -> its conda-forge package and its Debian package ("-" for none).
declare -A packages=(
  [c++]='gxx=13 g++'
  [meson]='meson meson'
  [ninja]='ninja ninja-build'
  [cuobjdump]='cuda-cuobjdump -'
  [nvdisasm]='cuda-nvdisasm -'
  [ruff]='ruff -'
  [mypy]='mypy mypy'
  [npm]='nodejs npm'
  [fmt]='fmt<12.2 libfmt-dev' # nvcc 13 cannot compile fmt 12.2
  [doctest]='doctest doctest-dev'
  [json]='nlohmann_json nlohmann-json3-dev'
  [dlpack]='dlpack libdlpack-dev'
  [cli11]='cli11 libcli11-dev'
  [rapidjson]='rapidjson rapidjson-dev'
  [sqlite]='libsqlite libsqlite3-dev'
  [zlib]='zlib zlib1g-dev'
)

is_present() {
  case $1 in
    c++) ${CXX:-c++} --version &>/dev/null ;;
    meson) has_program meson && [[ $(meson --version) != 0.* ]] ;;
    fmt) has_header fmt/format.h ;;
    doctest) has_header doctest/doctest.h ;;
    json) has_header nlohmann/json.hpp ;;
    dlpack) has_header dlpack/dlpack.h ;;
    cli11) has_header CLI/CLI.hpp ;;
    rapidjson) has_header rapidjson/reader.h ;;
    sqlite) has_header sqlite3.h ;;
    zlib) has_header zlib.h ;;
    *) has_program "$1" ;;
  esac
}

# Sets `conda` and `debian` to the packages of those NAMEs that are missing; true if none is.
all_present() {
  local name
  conda=() debian=()
  for name; do
    is_present "$name" && continue
    conda+=("${packages[$name]% *}")
    [[ ${packages[$name]#* } == - ]] || debian+=("${packages[$name]#* }")
  done
  ((${#conda[@]} == 0))
}

# conda_install FOLDER PACKAGE...: into .deps/FOLDER, with the downloads in .deps too.
conda_install() {
  local prefix=$deps/$1 verb=create
  shift
  has_program micromamba || return 1
  [[ ! -d $prefix/conda-meta ]] || verb=install
  say "getting $* from conda-forge, into $prefix"
  # An earlier package may have brought a Python that is too new for these, so let it change.
  CONDA_PKGS_DIRS=$deps/downloads micromamba "$verb" --yes --quiet --no-pyc --no-py-pin --prefix "$prefix" \
    --override-channels --channel conda-forge "$@" >&2 && hash -r
}

# Only as root: this never asks for a password.
apt_install() {
  ((EUID == 0 && $# > 0)) && has_program apt-get || return 1
  say "installing $* with apt-get, system-wide"
  apt-get -qq update >&2 &&
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >&2
}

# need FOLDER NAME...: programs go in the folder `tools`, and libraries in `libs`, so that the
# headers that come with a program never hide the system's.
need() {
  local folder=$1
  shift
  all_present "$@" && return
  conda_install "$folder" "${conda[@]}" || apt_install "${debian[@]}" || true
  all_present "$@" && return
  say "some packages are missing. Install micromamba and run this again, or install them yourself:"
  ((${#debian[@]} == 0)) || echo "  Debian, Ubuntu: sudo apt-get install ${debian[*]}" >&2
  echo "  conda-forge:    ${conda[*]}" >&2
  exit 1
}

# The same for what only a few tests use. It leaves the system alone, and never fails.
want() {
  local folder=$1
  shift
  all_present "$@" || conda_install "$folder" "${conda[@]}" ||
    say "going on without ${conda[*]} (conda-forge's names): a few tests will not run"
}

# The linters and test tools of the HTML report, as tools/scripts/node locks them, into .deps/node.
need_npm_packages() {
  local locked=tools/scripts/node/package-lock.json installed=$deps/node/installed.json
  need tools npm
  cmp -s "$locked" "$installed" && return
  say "getting the packages of $locked from npm, into $deps/node"
  mkdir -p "$deps/node"
  cp tools/scripts/node/package*.json "$deps/node"
  (cd "$deps/node" && npm ci --ignore-scripts --no-audit --no-fund >&2) || die "npm failed"
  cp "$locked" "$installed"
}
