// arrjit devices, and arrjit cache.

#include "Failure.h"
#include "Files.h"
#include "Invocation.h"

namespace arrjit::cli {
namespace {

constexpr size_t labelWidth = 10;

/// The first line follows the label, and the rest line up under it.
void printLabelled(std::string label, const std::vector<std::string> &lines) {
  for (const std::string &line : lines) {
    if (line.empty())
      continue;
    label.resize(std::max(labelWidth, label.size() + 1), ' ');
    print(label + line + "\n");
    label.clear();
  }
}

std::string formatSize(int64_t bytes) {
  // The largest unit that leaves two digits or more.
  const char *const units[] = {" bytes", " KiB", " MiB", " GiB"};
  size_t unit = 0;
  for (; bytes >= 10240 && unit + 1 < std::size(units); ++unit)
    bytes = (bytes + 512) / 1024;
  return std::to_string(bytes) + units[unit];
}

void printDevice(const arrjit_device_info &info) {
  if (!info.available)
    return printLabelled(
        info.target, {std::string("unavailable: ") + info.reason, info.advice,
                      *info.name ? std::string("(") + info.name + ")" : ""});
  std::vector<std::string> env = {std::string(info.code_format) + " code" +
                                      (*info.arch ? " for " : "") + info.arch,
                                  counted(info.processors, "processor")};
  if (info.memory_bytes > 0)
    env.push_back(formatSize(info.memory_bytes));
  printLabelled(
      info.target,
      {info.name, join(env), info.has_float64 ? "" : "no float64",
       info.has_exact_divide
           ? ""
           : "float32 / is within 2.5 ULP and sqrt within 3, not exact",
       info.has_denormals ? "" : "float32 denormals may be flushed to zero"});
}

OptionalText onlyOperand(const Options &options) {
  if (options.operands.size() > 1)
    throw Failure(ExitCode::Usage,
                  quote(options.operands[1]) + " is one word too many");
  return options.operands.empty() ? OptionalText() : options.operands[0];
}

} // namespace

void devicesCommand(const Options &options) {
  if (OptionalText target = onlyOperand(options))
    return printDevice(openDevice(target).info());
  for (const arrjit_device_info &info : devices())
    printDevice(info);
}

void cacheCommand(const Options &options) {
  std::string action = onlyOperand(options).value_or("show");
  if (action == "clear")
    check(arrjit_cache_clear);
  else if (action != "show")
    throw Failure(ExitCode::Usage,
                  "'cache' takes show or clear, not " + quote(action));

  arrjit_cache_info *info = nullptr;
  check(arrjit_cache_describe, &info);
  std::shared_ptr<void> owner(info, arrjit_cache_info_free);
  printLabelled("folder", {info->folder});
  if (*info->problem)
    return printLabelled("off", {info->problem});
  printLabelled("entries", {std::to_string(info->entries)});
  printLabelled("size", {formatSize(info->bytes) + " of at most " +
                         formatSize(info->limit)});
}

} // namespace arrjit::cli
