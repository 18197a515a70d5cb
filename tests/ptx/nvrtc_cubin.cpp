// nvrtc_cubin SOURCE: compiles it with NVRTC and line information, and prints the cubin.
#include <nvrtc.h>

#include <cstddef>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::ifstream file(argv[1]);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  const char* options[] = {"-arch=sm_90", "-lineinfo"};
  nvrtcProgram program = nullptr;
  nvrtcResult result = nvrtcCreateProgram(&program, source.c_str(), argv[1], 0, nullptr, nullptr);
  if (result == NVRTC_SUCCESS) result = nvrtcCompileProgram(program, 2, options);
  if (result != NVRTC_SUCCESS) {
    std::cerr << nvrtcGetErrorString(result) << '\n';
    return 1;
  }
  std::size_t size = 0;
  nvrtcGetCUBINSize(program, &size);
  std::string cubin(size, '\0');
  nvrtcGetCUBIN(program, cubin.data());
  std::cout << cubin;
}
