# shellcheck shell=bash

# What the header ROOT/HEADER includes, one a line and relative to ROOT, under any #if.
includes_of() {
  local root=$1 header=$2 opening name
  sed -En 's/^\s*#\s*include\s*([<"])([^>"]+).*/\1 \2/p' "$root/$header" |
    while read -r opening name; do
      if [[ $opening == '"' && -e $root/${header%/*}/$name ]]; then
        realpath --relative-to="$root" "$root/${header%/*}/$name"
      else
        echo "$name"
      fi
    done
}
