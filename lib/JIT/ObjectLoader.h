// Linking object files into this process. Includes no LLVM header.

#ifndef ARRJIT_JIT_OBJECTLOADER_H
#define ARRJIT_JIT_OBJECTLOADER_H

#include "arrjit/Runtime/Device.h"
#include "arrjit/Runtime/Links.h"

namespace arrjit::jit {

runtime::NativeCode loadObject(const plan::Plan &plan,
                               const runtime::Links &links);

/// Loads an object file that the host links, which may use what `links` has.
runtime::Links::Finder loadLinkedObject(std::string_view bytes,
                                        const std::string &path,
                                        const runtime::Links &links);

} // namespace arrjit::jit

#endif // ARRJIT_JIT_OBJECTLOADER_H
