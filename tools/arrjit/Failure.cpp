#include "Failure.h"

#include "Files.h"
#include "Platform.h"

#include "arrjit/arrjit.hpp"

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <utility>

namespace arrjit::cli {
namespace {

std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

constexpr const char *bold = "1", *red = "1;31", *green = "1;32";

std::string styled(const char *style, const std::string &text) {
  bool colour = isTerminal(stderr) && variable("NO_COLOR").empty() &&
                variable("TERM") != "dumb";
  return colour ? std::string("\033[") + style + "m" + text + "\033[0m" : text;
}

ExitCode report(ExitCode code, const std::string &message,
                const std::string &place = "arrjit") {
  note(styled(bold, place + ":") + " " + styled(red, "error:") + " " + message +
       "\n");
  if (code == ExitCode::Usage)
    note("'arrjit --help' and 'arrjit COMMAND --help' show the usage.\n");
  return code;
}

ExitCode exitCodeOf(arrjit_status status) {
  switch (status) {
  case ARRJIT_ERROR_FILE:
    return ExitCode::File;
  case ARRJIT_ERROR_LINK:
    return ExitCode::Link;
  case ARRJIT_ERROR_UNAVAILABLE:
    return ExitCode::Unavailable;
  case ARRJIT_ERROR_DEVICE:
  case ARRJIT_ERROR_MEMORY:
    return ExitCode::Device;
  case ARRJIT_ERROR_INTERNAL:
    return ExitCode::Internal;
  default:
    return ExitCode::Program;
  }
}

ExitCode report(const arrjit_error &error) {
  ExitCode code = exitCodeOf(error.status);
  if (error.line == 0)
    return report(code, error.message);
  std::string place = std::string(error.file) + ":" +
                      std::to_string(error.line) + ":" +
                      std::to_string(error.column);
  report(code, error.message, place);

  // After the place and the message come the source line and a caret.
  std::string heading = place + ": " + error.message + "\n";
  std::string excerpt = error.formatted;
  if (excerpt.starts_with(heading) && excerpt.ends_with('^')) {
    excerpt.pop_back();
    note(excerpt.substr(heading.size()) + styled(green, "^") + "\n");
  }
  return code;
}

size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      size_t replace = std::exchange(diagonal, row[j + 1]) + (letter != b[j]);
      row[j + 1] = std::min({replace, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

} // namespace

void exitAtOnce(const Failure &failure) {
  std::_Exit(static_cast<int>(report(failure.code, failure.what())));
}

ExitCode reportCurrentException() {
  try {
    throw;
  } catch (const Failure &failure) {
    return report(failure.code, failure.what());
  } catch (const Error &error) {
    return report(*error.get());
  } catch (const std::bad_alloc &) {
    return report(ExitCode::Device, "out of memory");
  } catch (const std::filesystem::filesystem_error &error) {
    return report(ExitCode::File, error.what());
  } catch (const std::exception &error) {
    return report(ExitCode::Internal, error.what());
  }
}

std::string quote(std::string_view text) {
  return "'" + std::string(text) + "'";
}

std::string counted(size_t count, const std::string &noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string join(const std::vector<std::string> &words) {
  std::string text;
  for (const std::string &word : words)
    text.append(text.empty() ? "" : ", ").append(word);
  return text;
}

std::string didYouMean(std::string_view name,
                       const std::vector<std::string> &names) {
  // Two edits undo a swap of letters, but also make any short name of another.
  size_t bound = std::min<size_t>(3, name.size());
  std::string hint;
  for (const std::string &candidate : names) {
    if (size_t distance = editDistance(name, candidate); distance < bound) {
      bound = distance;
      hint = "; did you mean " + quote(candidate) + "?";
    }
  }
  return hint;
}

} // namespace arrjit::cli
