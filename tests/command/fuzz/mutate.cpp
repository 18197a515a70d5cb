// Feeds the fuzz target seeded mutations of the files named, with any compiler.
#include <cstdint>
#include <cstdio>
#include <iterator>
#include <random>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace {

std::string contents(const char* path) {
  std::string bytes;
  if (std::FILE* file = std::fopen(path, "rb")) {
    for (int byte = 0; (byte = std::fgetc(file)) != EOF;) bytes += static_cast<char>(byte);
    std::fclose(file);
  }
  return bytes;
}

void mutate(std::string& bytes, std::mt19937& random) {
  static constexpr const char* words[] = {"\"",
                                          ",",
                                          ";",
                                          ".",
                                          "\n",
                                          "\r",
                                          "[",
                                          "]",
                                          "{",
                                          "}",
                                          "-",
                                          "0",
                                          "e9",
                                          "null",
                                          "inf",
                                          "\\u",
                                          "18446744073709551615",
                                          "9223372036854775"};
  const std::size_t at = random() % (bytes.size() + 1);
  const std::size_t length = random() % 40;
  switch (random() % 6) {
    case 0:
      bytes.erase(at, length);
      break;
    case 1:
      bytes.replace(at, 1, 1, static_cast<char>(random()));
      break;
    case 2:
      bytes.insert(at, bytes.substr(random() % (bytes.size() + 1), 4 * length));
      break;
    case 3:
      bytes.resize(at);
      break;
    default:
      bytes.insert(at, words[random() % std::size(words)]);
  }
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int mutants_of_each = 1000;
  std::mt19937 random(1);
  for (int seed = 1; seed < argc; ++seed) {
    const std::string original = contents(argv[seed]);
    if (original.empty()) return 1;
    for (int mutant = 0; mutant < mutants_of_each; ++mutant) {
      std::string bytes = original;
      for (int change = 0; change <= mutant % 3; ++change) mutate(bytes, random);
      LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    }
  }
  std::printf("%d passed, 0 failed, 0 skipped\n", argc - 1);
}
