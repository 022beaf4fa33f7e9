#include "arrjit/Runtime/Links.h"

#include "arrjit/Runtime/Supervisor.h"

namespace arrjit::runtime {
namespace {

void *resolveInSystem(const std::string &name) {
  if (name == "arrjit_should_stop")
    return reinterpret_cast<void *>(&kernelShouldStop);
  if (void *address = findInSystem(name))
    return address;
  throw Error(ErrorKind::Link,
              "the system's C and math libraries lack '" + name + "'");
}

SharedLibrary openLibrary(const std::string &path) {
  try {
    return SharedLibrary(path);
  } catch (Error &error) {
    error.message = "cannot link '" + path + "': " + error.message;
    if (path.find('/') == std::string::npos)
      error.message += ". For a file in this folder, write ./" + path;
    throw;
  }
}

} // namespace

Links::Links(std::span<const arrjit_link> given) {
  for (const arrjit_link &link : given) {
    if (link.path && *link.path && !link.name && !link.address)
      links.push_back({link.path, openLibrary(link.path)});
    else if (!link.path && link.name && link.address)
      links.push_back({link.name, std::nullopt, link.address});
    else
      throw Error(ErrorKind::Value,
                  "a link needs either a path, or a name and an address");
  }
}

void *Links::resolve(const plan::Import &import) const {
  if (import.kind == plan::Import::Kind::System)
    return resolveInSystem(import.name);
  std::string searched;
  for (const Link &link : links) {
    if (!link.library && link.name == import.name)
      return link.address;
    if (link.library)
      if (void *address = link.library->findOwnFunction(import.name.c_str()))
        return address;
    searched += (searched.empty() ? "" : ", ") + link.name;
  }
  throw Error(ErrorKind::Link,
              "the external function '" + import.name + "' is not " +
                  (links.empty() ? "linked: link the library that defines it"
                                 : "defined by what is linked: " + searched));
}

} // namespace arrjit::runtime
