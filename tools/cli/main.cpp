// The `autokernel` command: its subcommands, their options and the help. See docs/command.md.
#include <cli/commands/commands.hpp>
#include <cli/commands/output.hpp>
#include <cli/commands/overwrite.hpp>
#include <cli/failure.hpp>
#include <cli/options.hpp>
#include <cli/run/run.hpp>

#include <autokernel/detail/base/config.hpp>
#include <autokernel/detail/base/message.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <vector>

namespace command {
namespace {

void add_rules(CLI::App& app, std::string& file) {
  add_text(app, "--rules", "FILE", file, "Your own labels and types for kernels");
}

void add_selection(CLI::App& app, Selection& selection) {
  app.add_flag("--full", selection.full, "Every section of the report, at full length");
  add_top(app, selection.top, "Rows of the ranking");
  add_list(app, "--op", "TEXT", selection.ops, "Only what ran inside ops with TEXT in their name");
  add_list(app, "--kernel", "TEXT", selection.kernels, "Only kernels with TEXT in name or label");
  add_list(app, "--type", "TYPE", selection.types, "Only kernels of this type, such as matmul");
  add_rules(app, selection.rules_file);
}

void add_destination(CLI::App& app, Destination& destination, const std::string& formats) {
  add_text(app, "--format", "FORMAT", destination.format, "One of " + formats);
  add_text(app, "-o,--output", "OUT", destination.path,
           "Write to OUT, whose extension gives the default format");
}

void add_source(CLI::App& app, bool& with_source) {
  app.add_flag("--source", with_source, "Also put the surrounding source in a page");
}

int run_subcommand(CLI::App& app, const Words& words) {
  RunOptions options;
  Selection selection;
  bool prints_library = false;
  name_operands(app, "PROGRAM", "The program and its arguments");
  add_text(app, "-o,--output", "FILE", options.output,
           "Save the profile; %p is the process id and %r the rank");
  add_amount(app, "--delay", 's', Zero::allowed, options.delay_seconds, "Wait before recording");
  add_amount(app, "--duration", 's', Zero::refused, options.duration_seconds,
             "Stop recording after this long");
  add_text(app, "--toggle-on", "SIGNAL", options.toggle_signal,
           "Start and stop recording at each SIGNAL, such as USR1");
  app.add_flag("--lines", options.lines, "Count inside kernels that have no macros");
  app.add_flag("--stalls", options.stalls, "Sample why warps wait, where the driver allows it");
  app.add_flag("--timeline", options.timeline, "Also save when each op and kernel ran");
  app.add_flag("--keep-warmup", options.keeps_warmup,
               "Count PyTorch's warm-up steps with the rest");
  app.add_flag("--no-python", options.no_python, "Leave Python processes unhooked");
  add_selection(app, selection);
  app.add_flag("--print-library", prints_library, "Print the injection library's path");
  app.footer(R"(The report goes to stderr, and the exit status is the program's.

Examples:
  autokernel run -- python train.py --steps 10
  autokernel run --lines -- python triton_softmax.py
  autokernel run -o run.json --delay 30 --duration 5 -- ./server
  autokernel run -o rank%r.json -- torchrun --nproc-per-node 8 train.py)");
  options.program = parse(app, words).words;
  if (prints_library) {
    if (!options.program.empty())
      throw Failure("--print-library runs no program. Give one or the other.");
    print(injection_library() + '\n');
    return 0;
  }
  if (options.program.empty())
    throw Failure("run needs a program: autokernel run -- python train.py");
  if (options.timeline && options.output.empty())
    throw Failure("--timeline goes into the saved profile, so add -o run.json.");
  if ((options.lines || options.stalls) &&
      (options.delay_seconds || !options.toggle_signal.empty())) {
    throw Failure(
        "--lines and --stalls must see the program load its kernels, so they cannot wait for "
        "--delay or --toggle-on. To skip the start, call cudaProfilerStart() in the program.");
  }
  return run_program(options, reporter_for_run(selection));
}

int report_subcommand(CLI::App& app, const Words& words) {
  ReportRequest request;
  name_operands(app, "FILE", "Profiles, or files of PyTorch, JAX, Proton, nsys or ncu; - is stdin");
  add_destination(app, request.destination, report_formats());
  add_source(app, request.with_source);
  add_selection(app, request.selection);
  add_text(app, "--times-from", "FILE", request.times_file,
           "Take times from a run built without counters");
  app.footer(R"(Several files, or a folder of them, are merged. But html and svg compare them,
unless they are the ranks of one run.

Examples:
  autokernel report run.json
  autokernel report run.json -o report.html
  autokernel report batch8.json batch32.json -o batches.svg
  autokernel report trace.json.gz --type matmul --top 5
  autokernel report counted.json --times-from plain.json -o report.md
  nsys stats -r cuda_gpu_kern_sum -f csv run.nsys-rep | autokernel report)");
  const Operands operands = parse(app, words);
  const Words& files = operands.words;
  request.destination.is_before_input = operands.follow_output;
  if (files.empty() && ::isatty(STDIN_FILENO) == 1)
    throw Failure("report needs a file: autokernel report run.json");
  request.files = files.empty() ? Words{"-"} : files;
  report(request);
  return 0;
}

int diff_subcommand(CLI::App& app, const Words& words) {
  DiffRequest request;
  name_operands(app, "OLD", "Any file that report reads, or a folder of them");
  name_operands(app, "NEW", "The same, after the change");
  add_destination(app, request.destination, diff_formats());
  add_source(app, request.with_source);
  add_amount(app, "--max-slowdown", '%', Zero::allowed, request.max_slowdown_percent,
             "Fail if a step's wall time, kernels or copies are over PCT slower");
  add_amount(app, "--max-waste", '%', Zero::allowed, request.max_waste_percent,
             "Fail if a site or loop of NEW leaves over PCT of its lanes idle");
  add_amount(app, "--noise", '%', Zero::allowed, request.drift_percent,
             "How much two runs of the same code differ (default: 2; up to 32 for wall time)");
  add_top(app, request.top, "Rows of each table");
  add_rules(app, request.rules_file);
  app.footer(R"(The exit status is 1 if a gate fails, and 2 if it cannot be judged.

Examples:
  autokernel diff before.json after.json
  autokernel diff before.json after.json -o diff.html
  autokernel diff main.json branch.json --max-slowdown 5 --max-waste 25 -o comment.md)");
  const Operands operands = parse(app, words);
  const Words& files = operands.words;
  if (files.size() != 2) throw Failure("diff needs two files: autokernel diff OLD NEW");
  request.old_file = files[0];
  request.new_file = files[1];
  request.destination.is_before_input = operands.follow_output;
  OverwriteCheck(request.destination, files, {request.rules_file}).check_for_report();
  return diff(request) ? 0 : 1;
}

int merge_subcommand(CLI::App& app, const Words& words) {
  std::string output;
  name_operands(app, "FILE", "Any files that report reads, or folders of them");
  add_text(app, "-o,--output", "OUT", output, "The merged profile; - is stdout");
  app.footer(R"(Examples:
  autokernel merge rank*.json -o all.json
  autokernel merge traces/ -o all.json)");
  const Words files = parse(app, words).words;
  if (files.empty() || output.empty())
    throw Failure("merge needs files and an output: autokernel merge rank*.json -o all.json");
  merge(files, output);
  return 0;
}

int shorten_subcommand(CLI::App& app, const Words& words) {
  ShortenRequest request;
  name_operands(app, "NAME", "Mangled or demangled; with none, the lines of stdin");
  CLI::Option* detailed = app.add_flag("-d,--detailed", request.detailed,
                                       "A label that distinguishes a kernel's variants");
  app.add_flag("-l,--legend")
      ->description("One label for all of a kernel's variants (the default)")
      ->excludes(detailed);
  app.add_flag("-t,--type", request.type, "Add the op type");
  add_rules(app, request.rules_file);
  app.footer(R"(Examples:
  autokernel shorten --detailed --type ampere_sgemm_128x64_nn
  cuobjdump --dump-resource-usage app | autokernel shorten -d)");
  request.names = parse(app, words).words;
  shorten(request);
  return 0;
}

struct Subcommand {
  const char* name;
  const char* summary;
  /// Defines its options, parses its arguments, runs, and returns the exit status.
  int (*run)(CLI::App&, const Words&);
};

constexpr Subcommand subcommands[] = {
    {"run", "Profile a program without rebuilding it", run_subcommand},
    {"report", "Show a profile or a trace, or convert it", report_subcommand},
    {"diff", "Compare two runs, or gate a change in CI", diff_subcommand},
    {"merge", "Join the files of several ranks", merge_subcommand},
    {"shorten", "Shorten kernel names, as c++filt demangles them", shorten_subcommand},
};

int dispatch(const Subcommand& subcommand, const Words& words) {
  CLI::App app(subcommand.summary, subcommand.name);
  try {
    return subcommand.run(app, words);
  } catch (const CLI::CallForHelp&) {
    // Newer versions of CLI11 would reflow the examples.
    const std::string footer = app.get_footer();
    std::string help = app.footer(std::string())->help("autokernel");
    help.erase(help.find_last_not_of('\n') + 1);
    print(fmt::format("{}\n\n{}\n", help, footer));
    return 0;
  } catch (const CLI::ParseError& error) {
    throw Failure("{}. See autokernel {} --help.", error.what(), app.get_name());
  }
}

std::string overview() {
  std::string text =
      "Shows which op, kernel and source line wastes the GPU.\n"
      "Usage: autokernel SUBCOMMAND [OPTIONS]\n\nSubcommands:\n";
  for (const Subcommand& each : subcommands)
    text += fmt::format("  {:<12}{}\n", each.name, each.summary);
  return text + R"(
Options:
  -h,--help   Print this help; after a subcommand, its options and examples
  --version   Print the version

Examples:
  autokernel run -o run.json -- python train.py
  autokernel report trace.json.gz
  autokernel diff before.json after.json --max-slowdown 5
)";
}

int run_command(Words words) {
  if (words.empty()) {
    std::fputs(overview().c_str(), stderr);
    return 2;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  const std::string& first = words[0];
  if (first == "--version" || first == "--help" || first == "-h" || first == "help") {
    print(first == "--version" ? "autokernel " AUTOKERNEL_VERSION "\n" : overview());
    return 0;
  }
  std::vector<std::string_view> names = {"--help", "--version"};
  for (const Subcommand& each : subcommands) {
    names.emplace_back(each.name);
    if (first == each.name) return dispatch(each, {words.begin() + 1, words.end()});
  }
  std::string guess(nearest(first, names));
  if (guess.empty() && ::access(first.c_str(), F_OK) == 0)
    guess = (::access(first.c_str(), X_OK) == 0 ? "run -- " : "report ") + first;
  if (guess.empty()) throw Failure("there is no subcommand \"{}\". See autokernel --help.", first);
  throw Failure(R"(there is no subcommand "{}". Did you mean "autokernel {}"?)", first, guess);
}

}  // namespace
}  // namespace command

int main(int count, char** arguments) {
  try {
    return command::run_command({arguments + 1, arguments + count});
  } catch (const std::bad_alloc&) {
    autokernel::detail::warn("out of memory. Free some, or read fewer or smaller files at once.");
  } catch (const std::exception& failure) {
    autokernel::detail::warn(failure.what());
  }
  return 2;
}
