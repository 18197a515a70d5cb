// with_gpu PROGRAM [ARG...]: runs the program where there is a GPU, and is a skip elsewhere.
#include "support/gpu.hpp"

#include <cstdio>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (!has_gpu()) {
    std::puts("Skipped: needs a GPU");
    return 77;
  }
  execvp(argv[1], argv + 1);
  std::perror(argv[1]);
  return 1;
}
