#include "arrjit/Support/Prototypes.h"

#include "arrjit/Support/DType.h"

#include <algorithm>

namespace arrjit {

std::string describeOverrun(const std::string &function,
                            const std::string &pointer) {
  bool hasName = pointer.front() < '0' || pointer.front() > '9';
  return function + "() goes past the one element that " +
         (hasName ? "'*" + pointer + "'" : "its parameter " + pointer) +
         " stands for: declare the array's length in the prototype, as in '" +
         (hasName ? pointer : "x") +
         "[n]', with a number or a formula of the integer parameters for n";
}

std::string describeAmbiguity(const std::string &vector) {
  DType type = DType::fromName(vector).value();
  unsigned lanes = type.vectorShape().value().lanes;
  std::string lane = vector.substr(0, vector.size() - 1);
  std::string fields = std::string("x, y, z, w").substr(0, (3 * lanes) - 2);
  std::string alignment =
      lanes == 3
          ? ""
          : "__align__(" + std::to_string(std::min<int64_t>(type.size(), 16)) +
                ") ";
  return "'" + vector +
         "' may be a vector or CUDA's struct, and here they differ. Start the "
         "prototype with the typedef that the function was built with: "
         "'typedef " +
         lane + " " + vector + " __attribute__((" +
         (lanes == 3 ? "ext_vector_type(3"
                     : "vector_size(" + std::to_string(type.size())) +
         ")));' or 'typedef struct " + alignment + "{ " + lane + " " + fields +
         "; } " + vector + ";'. For the type of OpenCL's headers, write 'cl_" +
         vector + "'";
}

} // namespace arrjit
