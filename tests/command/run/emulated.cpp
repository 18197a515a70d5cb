// An emulated program for files_test.py. Its arguments are its steps: VERB[:TEXT].
#include <autokernel/emulate.hpp>
#include <autokernel/profile.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

__global__ void kernel() { AK_KERNEL(); }

void launch(int count) {
  for (int i = 0; i < count; ++i) autokernel::launch(kernel, {1, 1});
}

/// Runs the steps up to the end or to "join". Any other word is an operand, and does nothing.
void run_steps(char** step) {
  for (; *step != nullptr; ++step) {
    const std::string word = *step;
    const std::string verb = word.substr(0, word.find(':'));
    const std::string text = word.substr(word.find(':') + 1);
    if (verb == "launch") launch(std::stoi(text));
    if (verb == "shell" && std::system(text.c_str()) != 0) std::exit(90);  // NOLINT
    if (verb == "exec") execl("/proc/self/exe", "emulated", text.c_str(), nullptr);
    if (verb == "kill") static_cast<void>(std::raise(SIGKILL));
    if (verb == "exit" || verb == "join") std::exit(0);
    if (verb == "session") {  // for the remaining steps
      autokernel::SessionOptions options;
      options.snapshot_path = text;
      const autokernel::Session session(options);
      return run_steps(step + 1);
    }
    if (verb == "fork" && fork() != 0) {
      wait(nullptr);
      while (std::string(*step) != "join") ++step;
    }
  }
}

}  // namespace

int main(int /*argc*/, char** argv) { run_steps(argv + 1); }
