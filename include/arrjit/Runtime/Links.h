// Where the functions that CPU code imports come from.

#ifndef ARRJIT_RUNTIME_LINKS_H
#define ARRJIT_RUNTIME_LINKS_H

#include "arrjit/Plan/Plan.h"
#include "arrjit/Runtime/Platform.h"
#include "arrjit/arrjit.h"

#include <functional>
#include <span>

namespace arrjit::runtime {

/// What a host linked to one module. It keeps the libraries loaded.
class Links {
public:
  /// Gives the address of a file's function, or null.
  using Finder = std::function<void *(const std::string &name)>;
  /// Takes a file that is not for the system's loader, or gives no finder.
  /// `later` has what is linked after it.
  using Opener =
      std::function<Finder(const arrjit_link &link, const Links &later)>;

  /// Opens the files, from the last to the first, or throws a Link error.
  explicit Links(std::span<const arrjit_link> links,
                 const Opener &open = nullptr);

  /// Throws a Link error that says where it looked.
  void *resolve(const plan::Import &import) const;
  /// For an object file's own needs: any symbol that is linked or that the
  /// system's C and math libraries have, or null.
  void *findAnySymbol(const std::string &name) const;
  /// The error for a function that has no definition for `device`.
  Error undefined(const std::string &name, const std::string &device) const;

private:
  struct Link {
    std::string path;
    /// If not empty, all that it gives.
    std::string name;
    std::optional<SharedLibrary> library;
    Finder find;
  };
  std::vector<Link> links;
};

} // namespace arrjit::runtime

#endif // ARRJIT_RUNTIME_LINKS_H
