// Each part of a plan lists its fields once, for both the writer and the
// reader.

#include "arrjit/Plan/IO.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <nlohmann/json.hpp>

namespace arrjit::plan {
namespace {

using JSON = nlohmann::ordered_json;

/// Raised by any change that an older reader would get wrong.
constexpr int formatVersion = 1;
/// Of the JSON, which needs only a few levels.
constexpr int maxDepth = 200;

[[noreturn]] void invalid(const std::string &why) {
  throw Error(ErrorKind::Value, "invalid plan: " + why);
}

// clang-format off
#define ARRJIT_FIELDS(Type) void fields(auto &&f, Type &x)
ARRJIT_FIELDS(SourceLocation) { f("file", x.file); f("line", x.line); f("column", x.column); }
ARRJIT_FIELDS(TargetInfo) {
  f("driver", x.driver); f("format", x.format); f("triple", x.triple);
  f("arch", x.arch); f("vector_bytes", x.vectorBytes);
}
ARRJIT_FIELDS(ArgumentType) {
  f("kind", x.kind); f("dtype", x.dtype); f("rank", x.rank); f("literal", x.literal);
}
ARRJIT_FIELDS(Message) {
  f("kind", x.kind); f("text", x.text); f("values", x.values); f("location", x.location);
}
ARRJIT_FIELDS(Buffer) {
  f("argument", x.argument); f("written", x.written); f("reason", x.reason);
  f("location", x.location);
}
ARRJIT_FIELDS(KernelParameter) { f("kind", x.kind); f("id", x.id); }
ARRJIT_FIELDS(Check) { f("condition", x.condition); f("message", x.message); }
ARRJIT_FIELDS(Allocate) { f("buffer", x.buffer); f("bytes", x.bytes); f("zeroed", x.zeroed); }
ARRJIT_FIELDS(Initialize) { f("buffer", x.buffer); f("contents", x.contents); }
ARRJIT_FIELDS(Release) { f("buffer", x.buffer); }
ARRJIT_FIELDS(Launch) {
  f("kernel", x.kernel); f("units", x.units); f("grain", x.grain);
  f("parameters", x.parameters);
}
ARRJIT_FIELDS(HostCall) { fields(f, x.launch); f("inputs", x.inputs); f("outputs", x.outputs); }
ARRJIT_FIELDS(LibraryCall) {
  f("routine", x.routine); f("buffers", x.buffers); f("dtypes", x.dtypes);
  f("sizes", x.sizes); f("location", x.location);
}
ARRJIT_FIELDS(Fetch) {
  f("variable", x.variable); f("buffer", x.buffer); f("offset", x.offset);
  f("bytes", x.bytes);
}
ARRJIT_FIELDS(CheckFaults) { f("buffer", x.buffer); f("faults", x.faults); }
ARRJIT_FIELDS(Assign) {
  f("variables", x.variables); f("values", x.values);
  f("references", x.references); f("sources", x.sources);
}
ARRJIT_FIELDS(Jump) { f("unless", x.unless); f("to", x.to); }
ARRJIT_FIELDS(Kernel) {
  f("symbol", x.symbol); f("group_size", x.groupSize); f("schedule", x.schedule);
  f("bytes_moved", x.bytesMoved); f("lines", x.lines);
}
ARRJIT_FIELDS(Import) { f("kind", x.kind); f("symbol", x.symbol); f("name", x.name); }
ARRJIT_FIELDS(ResultTraits) {
  f("read_only", x.readOnly); f("view", x.isView); f("converted", x.isConverted);
  f("numpy_scalar", x.isScalar);
}
ARRJIT_FIELDS(Result) {
  f("kind", x.kind); f("dtype", x.dtype); f("buffer", x.buffer); f("offset", x.offset);
  f("shape", x.shape); f("strides", x.strides); f("words", x.words);
  f("traits", x.traits);
}
ARRJIT_FIELDS(Remark) { f("text", x.text); f("location", x.location); }
ARRJIT_FIELDS(Plan) {
  f("entry", x.entry); f("target", x.target); f("parameters", x.parameterNames);
  f("arguments", x.signature.arguments); f("outs", x.signature.outs);
  f("values", x.values); f("guards", x.guards); f("buffers", x.buffers);
  f("kernels", x.kernels); f("imports", x.imports); f("steps", x.steps);
  f("host_kernels", x.host.kernels); f("host_imports", x.host.imports);
  f("results", x.results); f("returns_tuple", x.returnsTuple); f("remarks", x.remarks);
}
#undef ARRJIT_FIELDS
// clang-format on

using Names = std::vector<std::string_view>;

/// In the order of Step's alternatives.
constexpr auto stepNames = std::to_array<std::string_view>(
    {"check", "allocate", "release", "launch", "fetch", "check_faults",
     "assign", "jump", "host_call", "initialize", "library_call"});
static_assert(stepNames.size() == std::variant_size_v<Step>);

template <typename Enum> Names namesUpTo(Enum last, auto nameOf) {
  Names names;
  for (int number = 0; number <= static_cast<int>(last); ++number)
    names.push_back(nameOf(static_cast<Enum>(number)));
  return names;
}

Names namesOf(ArgumentKind) {
  return {argumentKindNames.begin(), argumentKindNames.end()};
}
Names namesOf(KernelParameter::Kind) {
  return {KernelParameter::kindNames.begin(), KernelParameter::kindNames.end()};
}
Names namesOf(Routine) { return {routineNames.begin(), routineNames.end()}; }
Names namesOf(Import::Kind) { return {"system", "external", "context"}; }
Names namesOf(Result::Kind) { return {"array", "scalar"}; }
Names namesOf(ErrorKind) {
  return namesUpTo(ErrorKind::Timeout, errorKindName);
}
Names namesOf(Driver) { return namesUpTo(Driver::OpenCL, driverName); }
Names namesOf(CodeFormat) { return namesUpTo(CodeFormat::OpenCLC, formatName); }

size_t indexOf(std::span<const std::string_view> names, const JSON &json) {
  const auto &name = json.get_ref<const std::string &>();
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    invalid("'" + name + "' is not a known kind");
  return found - names.begin();
}

template <typename T> constexpr bool isVector = false;
template <typename T> constexpr bool isVector<std::vector<T>> = true;

unsigned inputCount(ExprKind op) {
  return exprKindInfo(op).immediates + exprKindInfo(op).operands;
}

constexpr std::string_view hexDigits = "0123456789abcdef";

std::string toHex(std::string_view bytes) {
  std::string text;
  for (unsigned char byte : bytes)
    text += {hexDigits[byte / 16], hexDigits[byte % 16]};
  return text;
}

std::string fromHex(std::string_view text) {
  if (text.size() % 2 ||
      text.find_first_not_of(hexDigits) != std::string_view::npos)
    invalid("its code or data is not in hexadecimal");
  std::string bytes;
  for (size_t i = 0; i < text.size(); i += 2)
    bytes += static_cast<char>((16 * hexDigits.find(text[i])) +
                               hexDigits.find(text[i + 1]));
  return bytes;
}

template <typename T> JSON encode(const T &x) {
  if constexpr (std::integral<T> || std::same_as<T, std::string>) {
    return x;
  } else if constexpr (std::is_enum_v<T>) {
    return namesOf(x)[static_cast<size_t>(x)];
  } else if constexpr (std::same_as<T, DType>) {
    return x.str();
  } else if constexpr (std::same_as<T, Value>) {
    JSON json = JSON::array({exprKindInfo(x.op).spelling});
    for (unsigned k = 0; k < inputCount(x.op); ++k)
      json.push_back(x.inputs[k]);
    return json;
  } else if constexpr (std::same_as<T, Step>) {
    JSON json = {{"step", stepNames[x.index()]}};
    json.update(std::visit([](const auto &step) { return encode(step); }, x));
    return json;
  } else if constexpr (std::same_as<T, std::vector<std::byte>>) {
    return toHex({reinterpret_cast<const char *>(x.data()), x.size()});
  } else if constexpr (isVector<T>) {
    JSON json = JSON::array();
    for (const auto &element : x)
      json.push_back(encode(element));
    return json;
  } else {
    JSON json = JSON::object();
    fields([&](const char *key, const auto &part) { json[key] = encode(part); },
           const_cast<T &>(x));
    return json;
  }
}

template <size_t Index = 0> Step emptyStep(size_t index) {
  if constexpr (Index + 1 < stepNames.size())
    if (index != Index)
      return emptyStep<Index + 1>(index);
  return Step(std::in_place_index<Index>);
}

template <typename T> void decode(const JSON &json, T &x) {
  if constexpr (std::same_as<T, bool> || std::same_as<T, std::string>) {
    json.get_to(x);
  } else if constexpr (std::integral<T>) {
    bool fits = json.is_number_unsigned()
                    ? std::in_range<T>(json.get<uint64_t>())
                    : std::in_range<T>(json.get<int64_t>());
    if (!json.is_number_integer() || !fits)
      invalid(json.dump() + " is not an integer in range");
    json.get_to(x);
  } else if constexpr (std::is_enum_v<T>) {
    x = static_cast<T>(indexOf(namesOf(x), json));
  } else if constexpr (std::same_as<T, DType>) {
    x = DType::parse(json.get<std::string>());
  } else if constexpr (std::same_as<T, Value>) {
    std::optional<ExprKind> op = parseExprKind(json.at(0).get<std::string>());
    if (!op || json.size() != 1 + inputCount(*op))
      invalid(json.dump() + " is not a value");
    x.op = *op;
    for (unsigned k = 0; k < inputCount(*op); ++k)
      decode(json[k + 1], x.inputs[k]);
  } else if constexpr (std::same_as<T, Step>) {
    x = emptyStep(indexOf(stepNames, json.at("step")));
    std::visit([&](auto &step) { decode(json, step); }, x);
  } else if constexpr (std::same_as<T, std::vector<std::byte>>) {
    for (char byte : fromHex(json.get_ref<const std::string &>()))
      x.push_back(static_cast<std::byte>(byte));
  } else if constexpr (isVector<T>) {
    for (const JSON &element : json.get_ref<const JSON::array_t &>())
      decode(element, x.emplace_back());
  } else {
    fields(
        [&]<typename Part>(const char *key, Part &part) {
          // The first plans of this version have no traits.
          if (!std::same_as<Part, ResultTraits> || json.contains(key))
            decode(json.at(key), part);
        },
        x);
  }
}

/// A SPIR-V module starts with five words and then its capabilities.
bool declaresFloat64(std::string_view module) {
  constexpr uint32_t opCapability = 0x20011;
  constexpr uint32_t float64 = 10;
  uint32_t words[2];
  for (size_t at = 20; at + sizeof(words) <= module.size();
       at += sizeof(words)) {
    std::memcpy(words, module.data() + at, sizeof(words));
    if (words[0] != opCapability || words[1] == float64)
      return words[0] == opCapability;
  }
  return false;
}

bool needsFloat64Extension(const Plan &plan) {
  if (plan.target.format == CodeFormat::OpenCLC)
    return plan.code.find("#pragma OPENCL EXTENSION cl_khr_fp64") !=
           std::string::npos;
  return plan.target.format == CodeFormat::SPIRV && declaresFloat64(plan.code);
}

/// What a program that launches the code itself must check of its device.
JSON requirements(const Plan &plan, const Plan &withCode) {
  uint32_t groupSize = 0;
  for (const Kernel &kernel : plan.kernels)
    groupSize = std::max(groupSize, kernel.groupSize);
  return {{"group_size", groupSize},
          {"cl_khr_fp64", needsFloat64Extension(withCode)}};
}

/// One line for each field, and for each element of a list of parts.
std::string print(const JSON &json) {
  auto line = [](const JSON &part) {
    return part.dump(-1, ' ', false, JSON::error_handler_t::replace);
  };
  std::string text = "{";
  for (const auto &[key, field] : json.items()) {
    text += (text.size() > 1 ? ",\n \"" : "\n \"") + key + "\": ";
    if (!field.is_array() || field.empty() || field.front().is_primitive()) {
      text += line(field);
      continue;
    }
    for (const JSON &element : field)
      text += (&element == &field.front() ? "[\n  " : ",\n  ") + line(element);
    text += "\n ]";
  }
  return text + "\n}\n";
}

JSON describe(const Plan &plan, const Plan &withCode) {
  JSON json = {{"version", formatVersion},
               {"requires", requirements(plan, withCode)}};
  json.update(encode(plan));
  return json;
}

} // namespace

std::string writeManifest(std::span<const Plan> entries) {
  const Plan &last = entries.back();
  JSON json = describe(last, last);
  for (const Plan &other : entries.first(entries.size() - 1))
    json["other_entries"].push_back(describe(other, last));
  return print(json);
}

std::string write(const Plan &plan) {
  JSON json = describe(plan, plan);
  json["code"] = toHex(plan.code);
  json["host_code"] = toHex(plan.host.code);
  return print(json);
}

Plan read(std::string_view text) {
  Plan plan;
  try {
    JSON json = JSON::parse(text, [](int depth, JSON::parse_event_t, JSON &) {
      if (depth > maxDepth)
        invalid("it nests too deeply");
      return true;
    });
    if (json.at("version") != formatVersion)
      invalid("it has version " + json["version"].dump() + ", and not " +
              std::to_string(formatVersion));
    decode(json, plan);
    plan.code = fromHex(json.at("code").get_ref<const std::string &>());
    plan.host.code =
        fromHex(json.at("host_code").get_ref<const std::string &>());
  } catch (const JSON::exception &error) {
    // Less the "[json.exception.parse_error.101] " that it starts with.
    std::string why = error.what();
    invalid(why.substr(why.find(' ') + 1));
  }
  verify(plan);
  return plan;
}

} // namespace arrjit::plan
