# Folds the headers under `root` that the input includes into one text.
#
# Pasting a header where it is first included would lose it wherever that #include is switched off.
# So each becomes a section, after those that it includes, under the condition on which any chain of
# includes reaches it. Such conditions may use the user's macros and base/config.hpp's alone.
#
# If `fmt` names a file, that takes the place of base/fmt.hpp.

function fail(message) {
  print "amalgamate: " message >"/dev/stderr"
  failed = 1
  exit 1
}

# A condition is a list of terms that must all hold, each followed by a newline.
function open_terms(    level, terms) {
  terms = ""
  for (level = 1; level <= depth; ++level) terms = terms passed[level] current[level]
  return terms
}

function follow_directive(text,    word, rest) {
  sub(/ *\/\/.*/, "", text)
  word = text
  sub(/ .*/, "", word)
  rest = substr(text, length(word) + 2)
  gsub(/ +/, " ", rest)
  if (word == "#ifdef") rest = "defined(" rest ")"
  if (word == "#ifndef") rest = "!defined(" rest ")"
  if (rest != "" && rest !~ /^!?defined\([A-Za-z_]+\)$/) rest = "(" rest ")"

  if (word == "#endif") {
    --depth
  } else if (word ~ /^#if/) {
    passed[++depth] = ""
    current[depth] = rest "\n"
  } else {
    passed[depth] = passed[depth] (current[depth] ~ /^!/ ? substr(current[depth], 2) : "!" current[depth])
    current[depth] = rest == "" ? "" : rest "\n"
  }
}

function take_line(header, line,    name) {
  if (match(line, /^#include <autokernel\/[^>]*>/)) {
    name = substr(line, 22, RLENGTH - 22)
    included[header, ++includes[header]] = name
    needs[header, includes[header]] = open_terms()
    return
  }
  if (line == "#pragma once" || (line == "" && body[header] ~ /\n\n$/)) return
  body[header] = body[header] line "\n"
  directive = directive line
  if (sub(/\\$/, "", directive)) return
  if (directive ~ /^#(if|elif|else|endif)/) follow_directive(directive)
  directive = ""
}

function load(header,    path, line, status, i) {
  if (header in loaded) return
  loaded[header] = 1
  path = root "/" header
  if (header == "detail/base/fmt.hpp" && fmt != "") {
    verbatim[header] = fmt
  } else {
    while ((status = (getline line <path)) > 0) take_line(header, line)
    if (status < 0) fail("cannot read " path)
    close(path)
  }
  for (i = 1; i <= includes[header]; ++i) load(included[header, i])
  order[++sections] = header
}

# Whether each term of `few` is one of `many`.
function implied(few, many,    terms, count, i) {
  count = split(few, terms, "\n")
  for (i = 1; i < count; ++i) if (index("\n" many, "\n" terms[i] "\n") == 0) return 0
  return 1
}

function both(first, second,    terms, count, i) {
  count = split(second, terms, "\n")
  for (i = 1; i < count; ++i) if (!implied(terms[i] "\n", first)) first = first terms[i] "\n"
  return first
}

function reach(header, condition,    i) {
  for (i = 1; i <= ways[header]; ++i) if (implied(way[header, i], condition)) return
  way[header, ++ways[header]] = condition
  for (i = 1; i <= includes[header]; ++i) reach(included[header, i], both(condition, needs[header, i]))
}

function condition_of(header,    i, j, text, terms, is_needed) {
  text = ""
  for (i = 1; i <= ways[header]; ++i) {
    terms = way[header, i]
    if (terms == "") return ""
    is_needed = 1
    for (j = i + 1; j <= ways[header]; ++j) if (implied(way[header, j], terms)) is_needed = 0
    if (!is_needed) continue
    sub(/\n$/, "", terms)
    gsub(/\n/, " \\&\\& ", terms)
    text = text (text == "" ? "" : " || \\\n     ") "(" terms ")"
  }
  return " && \\\n    (" text ")"
}

function print_section(header,    guard, line) {
  guard = "AK_DETAIL_HAS_" header
  gsub(/[\/.]/, "_", guard)
  printf "\n// ---- autokernel/%s\n#if !defined(%s)%s\n#define %s\n", header, guard, condition_of(header), guard
  if (header in verbatim) while ((getline line <verbatim[header]) > 0) print line
  printf "%s#endif\n", body[header]
}

{ take_line("", $0) }

END {
  if (failed) exit 1
  for (n = 1; n <= includes[""]; ++n) load(included["", n])
  reach("", "")
  for (n = 1; n <= sections; ++n) print_section(order[n])
}
