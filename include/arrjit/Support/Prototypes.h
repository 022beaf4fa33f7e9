// Advice on C prototypes that say too little. The front end finds some such
// faults, and the back ends others.

#ifndef ARRJIT_SUPPORT_PROTOTYPES_H
#define ARRJIT_SUPPORT_PROTOTYPES_H

#include <string>

namespace arrjit {

/// `pointer` is a parameter's name or, if it has none, its number.
std::string describeOverrun(const std::string &function,
                            const std::string &pointer);

/// For a name such as "float4", which both OpenCL C and CUDA have.
std::string describeAmbiguity(const std::string &vector);

} // namespace arrjit

#endif // ARRJIT_SUPPORT_PROTOTYPES_H
