// The tables of commands and options, from which both parsing and help come.

#include "Commands.h"

#include "Failure.h"
#include "Files.h"

#include "arrjit/arrjit.h"

#include <variant>

#include <getopt.h>

namespace arrjit::cli {
namespace {

enum CommandSet : uint8_t {
  Run = 1 << 0,
  Compile = 1 << 1,
  Explain = 1 << 2,
  Bench = 1 << 3,
  Devices = 1 << 4,
  Cache = 1 << 5,
  TakesProgram = Run | Compile | Explain | Bench,
  Every = 0xFF,
};

struct Command {
  const char *name;
  CommandSet bit;
  void (*action)(const Options &);
  const char *summary;
  const char *operands;
  const char *details;
};

constexpr const char *programOperands = "(FILE | -e EXPR) [NAME=VALUE]...";

constexpr Command commands[] = {
    {"run", Run, runCommand, "Compile a program and run it", programOperands,
     R"text(A VALUE is a number, a list, an expression for an array, or a file: .npy, .png,
.txt, FILE.npz:NAME, or raw bytes as FILE:TYPE[SHAPE]. A bare FILE.npz gives
parameters their values by name.
Without -o the results are printed. "-" is standard input or output.

examples:
  arrjit run -e '2*a + b' a=[1,2,3] b=0.5
  arrjit run docs/examples/flashlight.arr h=500 w=500 px=0.0 py=0.0 -o light.png
  arrjit run -e 'f = extern("double j0(double)"); f(x)' -l libm.so.6 x=[0.5]
  arrjit run -e 'exp(x)' 'x=linspace(0, 1, 1000)' --check
)text"},
    {"compile", Compile, compileCommand, "Show or save a program's code",
     programOperands,
     R"(Types come from the program's annotations and --arg, or from sample values as for
"arrjit run". A KIND is array, kernel, device, passes, llvm, asm, obj, header,
ptx, spirv, spirv-text, opencl-c, manifest or plan. An obj file gets its C
header beside it, and a ptx, spirv or opencl-c file its manifest. A FILE that
ends in .mlir is IR, as --emit=array writes it.

examples:
  arrjit compile -e '2*a + 1' --arg 'a: float32[:, ::1]' --emit=llvm
  arrjit compile -e '2*a + 1' --arg 'a: float32[::1]' --emit=spirv -o k.spv
  arrjit compile -e '2*a + 1' --arg 'a: float32[::1]' --emit=obj -o k.o
  arrjit compile -e '2*a + 1' 'a=zeros(4096)' --emit=ptx --arch sm_80
)"},
    {"explain", Explain, explainCommand,
     "List the kernels and temporaries of a call", programOperands,
     R"(examples:
  arrjit explain -e 'x - x.mean(axis=0)' 'x=ones((1000, 64))'
)"},
    {"bench", Bench, benchCommand, "Time a program beside a plain copy",
     programOperands,
     R"(Arrays are moved to the target before the clock starts.

examples:
  arrjit bench -e '2*a + b' 'a=ones(2**20)' 'b=ones(2**20)' --json
)"},
    {"devices", Devices, devicesCommand,
     "List the targets, and why any is unavailable", "[TARGET]",
     R"(With a TARGET, describes that one, and fails if it is unavailable.

examples:
  arrjit devices
  arrjit devices cpu
)"},
    {"cache", Cache, cacheCommand, "Show or clear the cache of compiled code",
     "[show | clear]",
     R"(ARRJIT_CACHE_DIR moves the cache, and turns it off if empty.

examples:
  arrjit cache
  arrjit cache clear
)"},
};

struct Option {
  const char *name;
  char letter;
  const char *value; ///< What help calls it.
  std::variant<bool Options::*, OptionalText Options::*,
               std::vector<std::string> Options::*>
      member;
  unsigned commands;
  const char *help;
};

constexpr Option allOptions[] = {
    {"expression", 'e', "EXPR", &Options::expression, TakesProgram,
     "the program's text, in place of a file"},
    {"entry", 0, "NAME", &Options::entry, TakesProgram,
     "the function to call (default: the last)"},
    {"target", 't', "TARGET", &Options::target, TakesProgram,
     "cpu, cuda or opencl, with an optional :N"},
    {"link", 'l', "LIBRARY", &Options::links, TakesProgram,
     "where extern finds functions; may be repeated"},
    {"no-host-calls", 0, nullptr, &Options::noHostCalls, TakesProgram,
     "refuse to leave an extern to the host on a GPU"},
    {"fastmath", 0, nullptr, &Options::fastmath, TakesProgram,
     "allow FMA, reassociation and approximations"},
    {"default-float", 0, "TYPE", &Options::defaultFloat, TakesProgram,
     "float32 or float64, for integers and literals"},
    {"schedule", 0, "LIST", &Options::schedule, TakesProgram,
     "force these schedules, for tuning"},
    {"output", 'o', "[NAME=]FILE", &Options::outputs, Run,
     "save the next result, or argument NAME: .npy .npz .png .txt"},
    {"check", 0, nullptr, &Options::check, Run,
     "also run on every other target, and compare"},
    {"expect", 0, "[NAME=]FILE", &Options::expected, Run,
     "compare the next result, or argument NAME, with FILE"},
    {"rtol", 0, "NUMBER", &Options::relativeTolerance, Run,
     "a comparison's relative tolerance (default: 32 epsilons)"},
    {"atol", 0, "NUMBER", &Options::absoluteTolerance, Run,
     "a comparison's absolute tolerance (default: 0)"},
    {"timeout", 0, "SECONDS", &Options::timeout, Run,
     "fail if compiling and running take longer"},
    {"arg", 0, "'NAME: TYPE'", &Options::annotations, Compile,
     "a parameter's type; may be repeated"},
    {"emit", 0, "KIND", &Options::emit, Compile, "what to produce"},
    {"output", 'o', "FILE", &Options::outputs, Compile,
     "where to put it (default: standard output)"},
    {"arch", 0, "GPU", &Options::arch, Compile,
     "the GPU, such as sm_80, or opencl-c for any"},
    {"cpu", 0, "CPU", &Options::arch, Compile,
     "an LLVM CPU name (default: this machine's)"},
    {"triple", 0, "TRIPLE", &Options::triple, Compile,
     "an LLVM triple, for another system"},
    {"prefix", 0, "TEXT", &Options::prefix, Compile,
     "put before the names of an object's functions"},
    {"repeat", 'n', "COUNT", &Options::repeat, Bench,
     "timed runs (default: a second's worth, at least 5)"},
    {"json", 0, nullptr, &Options::json, Bench, "print the figures as JSON"},
    {"profile", 0, nullptr, &Options::profile, Bench,
     "also time each kernel, beside its source lines"},
    {"help", 'h', nullptr, &Options::help, Every, "show this text"},
};

std::string helpRow(std::string left, size_t width, const char *right) {
  left.resize(std::max(left.size() + 1, width), ' ');
  return "  " + left + right + "\n";
}

std::string generalHelp() {
  std::string text = "arrjit compiles NumPy-style array programs for the CPU, "
                     "CUDA and OpenCL.\n\n"
                     "usage: arrjit COMMAND [--help] ...\n"
                     "       arrjit --version\n\ncommands:\n";
  for (const Command &command : commands)
    text += helpRow(command.name, 10, command.summary);
  return text + "\nexamples:\n  arrjit run -e '2*a + b' a=[1,2,3] b=0.5\n";
}

std::string commandHelp(const Command &command) {
  std::string text = std::string(command.summary) + ".\n\nusage: arrjit " +
                     command.name + " [OPTION]... " + command.operands +
                     "\n\noptions:\n";
  for (const Option &option : allOptions) {
    if (!(option.commands & command.bit))
      continue;
    std::string left =
        option.letter ? std::string{'-', option.letter} + ", --" : "    --";
    left += option.name;
    if (option.value)
      left += std::string(" ") + option.value;
    text += helpRow(left, 26, option.help);
  }
  return text + "\n" + command.details;
}

void store(bool &flag, const Option &) { flag = true; }

void store(std::vector<std::string> &values, const Option &) {
  values.emplace_back(optarg);
}

void store(OptionalText &value, const Option &option) {
  if (value)
    throw Failure(ExitCode::Usage,
                  std::string("--") + option.name + " is given twice");
  value = optarg;
}

/// One command's options, in the forms that getopt_long wants.
class Parser {
public:
  explicit Parser(const Command &command) : command(command) {
    for (const Option &option : allOptions) {
      if (!(option.commands & command.bit))
        continue;
      table.push_back({option.name, option.value != nullptr, nullptr,
                       firstCode + static_cast<int>(accepted.size())});
      accepted.push_back(&option);
      if (option.letter)
        letters.append(1, option.letter).append(option.value ? ":" : "");
    }
    table.push_back({});
  }

  Options parse(int argc, char **argv) const {
    Options options;
    int code = 0;
    while ((code = getopt_long(argc, argv, letters.c_str(), table.data(),
                               nullptr)) != -1) {
      if (code == operandCode) {
        options.operands.emplace_back(optarg);
      } else if (const Option *option = find(code)) {
        std::visit([&](auto member) { store(options.*member, *option); },
                   option->member);
      } else {
        throw Failure(ExitCode::Usage, complaint(argv[optind - 1]));
      }
    }
    options.operands.insert(options.operands.end(), argv + optind, argv + argc);
    return options;
  }

private:
  static constexpr int operandCode = 1;
  static constexpr int firstCode = 256;

  const Option *find(int code) const {
    if (code >= firstCode)
      return accepted[code - firstCode];
    for (const Option *option : accepted)
      if (option->letter && option->letter == code)
        return option;
    return nullptr;
  }

  std::string complaint(const std::string &lastWord) const {
    if (const Option *option = find(optopt))
      return std::string("--") + option->name +
             (option->value ? " needs a value" : " takes no value");
    std::string word = optopt ? std::string{'-', static_cast<char>(optopt)}
                              : lastWord.substr(0, lastWord.find('='));
    std::vector<std::string> names;
    names.reserve(accepted.size());
    for (const Option *option : accepted)
      names.push_back(std::string("--") + option->name);
    return quote(command.name) + " has no option " + quote(word) +
           didYouMean(word, names);
  }

  const Command &command;
  std::vector<const Option *> accepted;
  std::vector<::option> table;
  /// The prefix has operands come in order, and keeps getopt from printing.
  std::string letters = "-:";
};

const Command &findCommand(std::string_view name) {
  std::vector<std::string> names = {"--help", "--version"};
  for (const Command &command : commands) {
    if (name == command.name)
      return command;
    names.emplace_back(command.name);
  }
  throw Failure(ExitCode::Usage,
                quote(name) + " is not a command" + didYouMean(name, names));
}

} // namespace

void dispatch(int argc, char **argv) {
  if (argc < 2)
    throw Failure(ExitCode::Usage, "give a command, such as 'run'");
  std::string_view first = argv[1];
  if (first == "--version")
    return print(std::string("arrjit ") + arrjit_version() + "\n");
  if (first == "--help" || first == "-h" || first == "help")
    return print(argc > 2 ? commandHelp(findCommand(argv[2])) : generalHelp());

  const Command &command = findCommand(first);
  Options options = Parser(command).parse(argc - 1, argv + 1);
  if (options.help)
    return print(commandHelp(command));
  command.action(options);
}

} // namespace arrjit::cli
