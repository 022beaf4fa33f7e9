#include "arrjit/Runtime/Call.h"

#include "arrjit/Support/Binding.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace arrjit::runtime {
namespace {

template <typename T> std::string_view bytesOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

/// Word `index` of a scalar, padded with zeros.
int64_t wordOf(std::string_view bytes, size_t index) {
  int64_t word = 0;
  size_t start = index * sizeof(word);
  if (start + sizeof(word) <= bytes.size())
    std::memcpy(&word, bytes.data() + start, sizeof(word));
  else if (start < bytes.size())
    std::memcpy(&word, bytes.data() + start, bytes.size() - start);
  return word;
}

std::string floatLiteral(int64_t word) {
  char text[32];
  char *end = std::to_chars(text, std::end(text), std::bit_cast<double>(word),
                            std::chars_format::scientific)
                  .ptr;
  return {text, end};
}

/// Outs that are all absent are the same call as none.
std::span<const arrjit_value> outsOf(const arrjit_call_options &options) {
  if (options.out_count > 0 && !options.outs)
    throw Error(ErrorKind::Value, "outs is null");
  std::span<const arrjit_value> outs(options.outs, options.out_count);
  for (const arrjit_value &out : outs)
    if (out.kind != ARRJIT_VALUE_ABSENT)
      return outs;
  return {};
}

size_t missingStrides(std::span<const arrjit_value> values) {
  size_t count = 0;
  for (const arrjit_value &value : values)
    if (value.kind == ARRJIT_VALUE_ARRAY && !value.as.array.strides)
      count += std::clamp(value.as.array.rank, 0, ARRJIT_MAX_RANK);
  return count;
}

std::string placeOf(const Device &device) {
  return device.isGPU() ? "on " + device.info.name : "on the host";
}

/// Tells apart two contexts on one device.
std::string otherPlace(const Device &device, const Device &first) {
  return placeOf(device) +
         (&device.info == &first.info ? ", in another context" : "");
}

} // namespace

Call::Call(std::string_view entry, std::span<const arrjit_parameter> parameters,
           std::span<const arrjit_value> given,
           const arrjit_call_options &options)
    : options(options), parameters(parameters),
      arguments(parameters.size() + outsOf(options).size()),
      supervisor(options),
      spareStrides(missingStrides(given) + missingStrides(outsOf(options))) {
  if (given.size() > parameters.size())
    throw Error(ErrorKind::Type,
                std::string(entry) + "() takes " +
                    std::to_string(parameters.size()) + " argument" +
                    (parameters.size() == 1 ? "" : "s") + ", but was given " +
                    std::to_string(given.size()));
  static constexpr arrjit_value absent = {};
  int64_t *nextStrides = spareStrides.begin();
  size_t index = 0;
  try {
    for (; index < parameters.size(); ++index)
      bind(index, index < given.size() ? given[index] : absent, nextStrides);
    for (; index < arguments.size(); ++index)
      bind(index, options.outs[index - parameters.size()], nextStrides);
  } catch (Error &error) {
    error.message = describe(index) + " is invalid: " + error.message;
    throw;
  }
  chooseDevice();
}

void Call::bind(size_t index, const arrjit_value &value,
                int64_t *&nextStrides) {
  static constexpr int64_t truths[] = {0, 1};
  Argument &argument = arguments[index];
  View &view = argument.view;
  view.dtype = nullptr;
  view.rank = 0;
  auto setWeak = [&](ScalarKind kind, std::string_view bytes) {
    argument.kind = ArgumentKind::Weak;
    view.dtype = intern(kind);
    argument.bytes = bytes;
  };
  switch (value.kind) {
  case ARRJIT_VALUE_ABSENT:
    argument.kind = ArgumentKind::Absent;
    break;
  case ARRJIT_VALUE_ARRAY:
    argument.kind = ArgumentKind::Array;
    view.assign(value.as.array, nextStrides);
    nextStrides += value.as.array.strides ? 0 : view.rank;
    break;
  case ARRJIT_VALUE_SCALAR:
    if (!value.as.scalar.dtype || !value.as.scalar.data)
      throw Error(ErrorKind::Value, "its dtype or data is null");
    argument.kind = ArgumentKind::Scalar;
    view.dtype = value.as.scalar.dtype;
    argument.bytes = {static_cast<const char *>(value.as.scalar.data),
                      static_cast<size_t>(view.dtype->size)};
    break;
  case ARRJIT_VALUE_BOOL:
    setWeak(ScalarKind::Bool, bytesOf(truths[value.as.integer != 0]));
    break;
  case ARRJIT_VALUE_INT:
    setWeak(ScalarKind::Int64, bytesOf(value.as.integer));
    break;
  case ARRJIT_VALUE_FLOAT:
    setWeak(ScalarKind::Float64, bytesOf(value.as.real));
    break;
  case ARRJIT_VALUE_COMPLEX:
    setWeak(ScalarKind::Complex128, bytesOf(value.as.parts));
    break;
  case ARRJIT_VALUE_STATIC:
    if (!value.as.literal)
      throw Error(ErrorKind::Value, "its text is null");
    argument.kind = ArgumentKind::Static;
    argument.bytes = value.as.literal;
    break;
  case ARRJIT_VALUE_OBJECT:
    if (!options.host)
      throw Error(ErrorKind::Value, "it is an object, but there is no host");
    argument.kind = ArgumentKind::Static;
    argument.bytes = objectLiteral;
    break;
  default:
    throw Error(ErrorKind::Value, "its kind is unknown");
  }
  if (index >= parameters.size()) {
    if (value.kind != ARRJIT_VALUE_ARRAY && value.kind != ARRJIT_VALUE_ABSENT)
      throw Error(ErrorKind::Type, "it must be an array");
  } else if (parameters[index].is_static) {
    makeStatic(argument);
  }
  uint64_t type = reinterpret_cast<uintptr_t>(view.dtype) +
                  static_cast<uint64_t>(argument.kind) + (8ULL * view.rank);
  if (argument.kind == ArgumentKind::Static)
    type += std::hash<std::string_view>()(argument.bytes);
  hash = (hash + type) * 0x9E3779B97F4A7C15ULL;
}

/// Leaves what has no literal as it is, for the compiler to refuse.
void Call::makeStatic(Argument &argument) {
  if (argument.kind != ArgumentKind::Weak &&
      argument.kind != ArgumentKind::Scalar)
    return;
  const DType &type = argument.view.dtype->type;
  if (type.isRecord() || type.isSwapped())
    return;
  ScalarKind kind = type.scalar();
  int64_t word = wordOf(argument.bytes, 0);
  auto unused = static_cast<unsigned>(64 - (8 * type.size()));
  std::string literal;
  if (kind == ScalarKind::Bool)
    literal = word ? "True" : "False";
  else if (kind <= ScalarKind::Int64)
    literal = std::to_string(word << unused >> unused);
  else if (kind <= ScalarKind::UInt64)
    literal = std::to_string(static_cast<uint64_t>(word));
  else if (kind == ScalarKind::Float64)
    literal = floatLiteral(word);
  else if (kind == ScalarKind::Complex128)
    literal = "complex(" + floatLiteral(word) + ", " +
              floatLiteral(wordOf(argument.bytes, 1)) + ")";
  else
    return;
  // Growing would move the short strings that other arguments point into.
  literals.reserve(parameters.size());
  argument.kind = ArgumentKind::Static;
  argument.view.dtype = nullptr;
  argument.bytes = literals.emplace_back(std::move(literal));
}

void Call::chooseDevice() {
  const Argument *first = nullptr;
  stream = options.stream;
  for (const Argument &argument : arguments) {
    if (argument.kind != ArgumentKind::Array)
      continue;
    if (!first)
      first = &argument;
    if (!stream)
      stream = argument.view.stream;
    if (argument.view.device == first->view.device)
      continue;
    const Device &home = deviceOf(first->view.device);
    throw Error(ErrorKind::Value,
                describe(first - arguments.begin()) + " is " + placeOf(home) +
                    ", but " + describe(&argument - arguments.begin()) +
                    " is " + otherPlace(deviceOf(argument.view.device), home) +
                    ". Copy one to the other's device");
  }
  Device &home = deviceOf(first ? first->view.device : nullptr);
  device = options.device ? &deviceOf(options.device) : &home;
  if (first && home.isGPU() && device != &home)
    throw Error(ErrorKind::Value, "the target is " + device->info.name +
                                      ", but " +
                                      describe(first - arguments.begin()) +
                                      " is " + otherPlace(home, *device));
  staged = device != &home;
  stream = device->resolve(stream);
}

int64_t Call::read(ExprKind leaf, int64_t first, int64_t second) const {
  const Argument &argument = arguments[first];
  switch (leaf) {
  case ExprKind::Extent:
    return argument.view.shape[second];
  case ExprKind::Stride:
    return argument.view.strides[second];
  case ExprKind::Scalar:
    return wordOf(argument.bytes, second);
  case ExprKind::Address:
    return static_cast<int64_t>(argument.view.position() % addressModulus);
  default:
    return static_cast<int64_t>(overlap(argument.view, arguments[second].view));
  }
}

Signature Call::signature() const {
  Signature signature;
  signature.outs = arguments.size() - parameters.size();
  for (const Argument &argument : arguments) {
    ArgumentType &type = signature.arguments.emplace_back();
    type.kind = argument.kind;
    type.rank = argument.view.rank;
    if (argument.view.dtype)
      type.dtype = argument.view.dtype->type;
    if (argument.kind == ArgumentKind::Static)
      type.literal = argument.bytes;
  }
  return signature;
}

std::string Call::describe(size_t argument) const {
  if (argument < parameters.size())
    return "argument '" + std::string(parameters[argument].name) + "'";
  if (arguments.size() == parameters.size() + 1)
    return "out";
  return "out " + std::to_string(argument - parameters.size());
}

} // namespace arrjit::runtime
