// Whether a plan that was compiled elsewhere serves a call.

#include "arrjit/Runtime/Stored.h"

#include "arrjit/Runtime/Platform.h"

namespace arrjit::runtime {
namespace {

std::string describe(const ArgumentType &type) {
  switch (type.kind) {
  case ArgumentKind::Array:
    return "a " + std::to_string(type.rank) + "-d array of " +
           (type.dtype.isSwapped() ? type.dtype.str() : type.dtype.name());
  case ArgumentKind::Scalar:
    return "a " + type.dtype.name() + " scalar";
  case ArgumentKind::Weak:
    return "a weak " + type.dtype.name() + " scalar";
  case ArgumentKind::Static:
    return type.literal;
  default:
    return "absent";
  }
}

void checkDevice(const TargetInfo &wanted, const DeviceInfo &device) {
  // Every OpenCL driver builds OpenCL C.
  if (wanted.driver != device.target.driver ||
      (wanted.format != device.target.format &&
       wanted.format != CodeFormat::OpenCLC))
    throw Error(ErrorKind::Value,
                "the plan holds " + std::string(formatName(wanted.format)) +
                    " code for " + std::string(driverName(wanted.driver)) +
                    ", which cannot run on " + device.name);
  if (!wanted.isGPU() && wanted.vectorBytes > widestVectorBytes())
    throw Error(ErrorKind::Unavailable,
                "the plan needs a CPU with " +
                    std::to_string(8 * wanted.vectorBytes) +
                    "-bit vectors: compile it for an older one with --cpu");
}

} // namespace

void checkTypes(const Signature &wanted, const Call &call,
                const std::string &owner) {
  Signature signature = call.signature();
  if (signature.outs != wanted.outs)
    throw Error(ErrorKind::Type,
                owner + " was compiled for " + std::to_string(wanted.outs) +
                    " outs, not " + std::to_string(signature.outs));
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    std::string given = describe(signature.arguments[i]);
    std::string needed = describe(wanted.arguments[i]);
    if (given != needed)
      throw Error(ErrorKind::Type, call.describe(i) + " is " + given +
                                       ", but " + owner + " needs " + needed);
  }
}

std::vector<arrjit_parameter>
parametersOf(const std::vector<std::string> &names,
             const Signature &signature) {
  std::vector<arrjit_parameter> parameters;
  for (const std::string &name : names) {
    ArgumentKind kind = signature.arguments[parameters.size()].kind;
    parameters.push_back({name.c_str(), kind == ArgumentKind::Absent,
                          kind == ArgumentKind::Static});
  }
  return parameters;
}

Ref<Executable> loadStored(const plan::Plan &plan, const Call &call,
                           const Loader &loader) {
  checkDevice(plan.target, call.device->info);
  checkTypes(plan.signature, call, "the plan");
  auto executable = Ref<Executable>::adopt(new Executable(plan, *call.device));
  if (!executable->serves(call))
    throw Error(ErrorKind::Value,
                "the plan was compiled for other shapes, strides, alignment or "
                "overlap than these arguments have");
  executable->load(loader);
  return executable;
}

} // namespace arrjit::runtime
