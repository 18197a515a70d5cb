# Sums Meson's testlog.json, which has a line per test, into `N passed, N failed, N skipped`.
# Exits with 1 if anything failed, or if there were no tests.
{
  # The last tally in a test's output is its own: doctest's, or one in our format.
  tally = ""
  for (rest = $0; match(rest, /[0-9]+ passed[ ,|]+[0-9]+ failed[ ,|]+[0-9]+ skipped/); ) {
    tally = substr(rest, RSTART, RLENGTH)
    rest = substr(rest, RSTART + RLENGTH)
  }
  split(tally, count, /[^0-9]+/)
  passed += count[1]
  failed += count[2]
  skipped += count[3]

  if ($0 !~ /"result": "(OK|SKIP|EXPECTEDFAIL)"/) {
    if (count[2] == 0) ++failed  # a crash or a time-out
  } else if (tally == "") {
    if ($0 ~ /"name": "(autokernel:)?doctest[ +]/) ++failed  # it left before its last case
    else if ($0 ~ /"result": "SKIP"/) ++skipped
    else ++passed
  }
}

END {
  printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
  exit (failed > 0 || NR == 0)
}
