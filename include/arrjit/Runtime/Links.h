// Where the functions that CPU code imports come from.

#ifndef ARRJIT_RUNTIME_LINKS_H
#define ARRJIT_RUNTIME_LINKS_H

#include "arrjit/Runtime/Plan.h"
#include "arrjit/Runtime/Platform.h"
#include "arrjit/arrjit.h"

#include <span>

namespace arrjit::runtime {

/// What a host linked to one module. It keeps the libraries loaded.
class Links {
public:
  /// Opens the libraries, or throws a Link error.
  explicit Links(std::span<const arrjit_link> links);

  /// Throws a Link error that says where it looked.
  void *resolve(const plan::Import &import) const;

private:
  struct Link {
    /// Of the library, if there is one, and otherwise of the function.
    std::string name;
    std::optional<SharedLibrary> library;
    void *address = nullptr;
  };
  std::vector<Link> links;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_LINKS_H
