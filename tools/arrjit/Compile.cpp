// arrjit compile.

#include "Failure.h"
#include "Files.h"
#include "Invocation.h"

#include <filesystem>

#include <nlohmann/json.hpp>

namespace arrjit::cli {
namespace {

bool isHeader(std::string_view text) {
  return text.starts_with("/* Written by arrjit");
}

/// A plan has the same keys and also its code, which may be the only copy.
bool isManifest(std::string_view text) {
  auto json = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  for (const char *key : {"version", "entry", "target", "values", "guards",
                          "buffers", "kernels", "steps", "results"})
    if (!json.contains(key))
      return false;
  return !json.contains("code");
}

struct Kind {
  const char *name;
  bool binary = false;
  /// The target that it implies.
  const char *target = nullptr;
  /// The kind that is written beside it, and that file's extension.
  const char *companion = nullptr;
  const char *extension = nullptr;
  bool (*isCompanion)(std::string_view text) = nullptr;
};

constexpr Kind kinds[] = {
    {"array"},
    {"kernel"},
    {"device"},
    {"passes"},
    {"llvm"},
    {"asm"},
    {"obj", true, nullptr, "header", ".h", isHeader},
    {"header"},
    {"ptx", false, "cuda", "manifest", ".json", isManifest},
    {"spirv", true, "opencl", "manifest", ".json", isManifest},
    {"spirv-text"},
    {"opencl-c", false, "opencl", "manifest", ".json", isManifest},
    {"manifest"},
    {"plan"},
};

const Kind &findKind(const OptionalText &name) {
  std::vector<std::string> names;
  for (const Kind &kind : kinds) {
    if (name == kind.name)
      return kind;
    names.emplace_back(kind.name);
  }
  std::string hint = name ? didYouMean(*name, names) : "";
  throw Failure(ExitCode::Usage,
                (name ? "cannot emit " + quote(*name) : "give --emit=KIND") +
                    (hint.empty() ? "; the kinds are " + join(names) : hint));
}

const char *orNull(const OptionalText &text) {
  return text ? text->c_str() : nullptr;
}

/// Nothing for a stream, or for a kind that has no companion.
OptionalText companionPath(const Options &options, const Kind &kind,
                           const std::string &path) {
  if (!kind.companion || path == "-" || isStream(path))
    return std::nullopt;
  if (extensionOf(path) == kind.extension)
    throw Failure(ExitCode::Usage, quote(path) + " is the name that the " +
                                       kind.companion + " would take");
  // Without a GPU's name, the manifest for OpenCL is that of its SPIR-V.
  if (options.emit == "ptx" && options.target == "opencl" && !options.arch)
    throw Failure(ExitCode::Usage, "PTX for OpenCL needs --arch");
  std::string companion = withExtension(path, kind.extension);
  // The command did not name it, and it may be the user's own.
  std::error_code ignored;
  if (std::filesystem::exists(companion, ignored) &&
      (isStream(companion) || !kind.isCompanion(readFile(companion).text())))
    throw Failure(ExitCode::File,
                  std::string("the ") + kind.companion + " would replace " +
                      quote(companion) + ", which arrjit did not write as a " +
                      kind.companion + "; give -o another name");
  return companion;
}

} // namespace

void compileCommand(const Options &options) {
  const Kind &kind = findKind(options.emit);
  if (options.outputs.size() > 1)
    throw Failure(ExitCode::Usage, "--output is given twice");
  std::string path = options.outputs.empty() ? "-" : options.outputs[0];
  if (kind.binary)
    refuseTerminal(path);
  OptionalText companion = companionPath(options, kind, path);

  Invocation invocation = Invocation::load(options);
  invocation.refuseToReplaceInput(path);
  for (const Argument &argument : invocation.arguments)
    if (!argument.path.empty())
      refuseToReplace(argument.path, path);
  if (invocation.anyGiven && !options.annotations.empty())
    throw Failure(ExitCode::Usage, "give --arg or NAME=VALUE, not both");
  std::vector<Value> values =
      invocation.anyGiven ? invocation.values() : std::vector<Value>();
  std::vector<arrjit_value> sample = lower(values);
  std::vector<const char *> annotations;
  annotations.reserve(options.annotations.size());
  for (const std::string &annotation : options.annotations)
    annotations.push_back(annotation.c_str());
  arrjit_emit_options request = {
      .arguments = sample.empty() ? nullptr : sample.data(),
      .argument_count = sample.size(),
      .annotations = annotations.data(),
      .annotation_count = annotations.size(),
      .target = options.target ? options.target->c_str() : kind.target,
      .arch = orNull(options.arch),
      .triple = orNull(options.triple),
      .prefix = orNull(options.prefix),
      .every_entry = !options.entry && sample.empty() && annotations.empty()};

  std::string code = invocation.function.emit(kind.name, request);
  OutputFiles files;
  files.add(path).write(code);
  // Otherwise the manifest for OpenCL would be that of SPIR-V.
  if (options.emit == "opencl-c")
    request.arch = kind.name;
  if (companion)
    files.add(*companion)
        .write(invocation.function.emit(kind.companion, request));
  files.publish();
}

} // namespace arrjit::cli
