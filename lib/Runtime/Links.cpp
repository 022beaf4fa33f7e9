#include "arrjit/Runtime/Links.h"

#include "arrjit/Runtime/GuardedMemory.h"
#include "arrjit/Runtime/Supervisor.h"

#include <fstream>

namespace arrjit::runtime {
namespace {

void *resolveInSystem(const std::string &name) {
  if (name == "arrjit_should_stop")
    return reinterpret_cast<void *>(&kernelShouldStop);
  if (name == "arrjit_yield")
    return reinterpret_cast<void *>(&yieldFromKernel);
  if (name == "arrjit_launch")
    return reinterpret_cast<void *>(&launchFromKernel);
  if (name == "arrjit_host_op")
    return reinterpret_cast<void *>(&hostOpFromKernel);
  if (name == "arrjit_acquire_guard")
    return reinterpret_cast<void *>(&acquireGuard);
  if (name == "arrjit_release_guard")
    return reinterpret_cast<void *>(&releaseGuard);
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
    if (path.find('/') == std::string::npos && std::ifstream(path))
      error.message += ". For a file in this folder, write ./" + path;
    throw;
  }
}

} // namespace

Links::Links(std::span<const arrjit_link> given, const Opener &open) {
  for (size_t k = given.size(); k-- > 0;) {
    const arrjit_link &link = given[k];
    if (link.path ? !*link.path || link.address : !link.name)
      throw Error(ErrorKind::Value,
                  "a link needs either a path, or a name and an address");
    Link added{link.path ? link.path : "", link.name ? link.name : ""};
    if (!link.path)
      added.find = [address = link.address](auto &) { return address; };
    else if (open)
      added.find = open(link, *this);
    if (!added.find) {
      added.library = openLibrary(link.path);
      added.find = [library = *added.library](const std::string &name) {
        return library.findOwnFunction(name.c_str());
      };
    }
    links.insert(links.begin(), std::move(added));
  }
}

void *Links::resolve(const plan::Import &import) const {
  using Kind = plan::Import::Kind;
  const std::string &name = import.name;
  if (import.kind == Kind::System)
    return resolveInSystem(name);
  for (const Link &link : links) {
    if (import.kind == Kind::Context && link.path.empty() && link.name == name)
      return link.find(name);
    if (import.kind == Kind::External &&
        (link.name.empty() || link.name == name))
      if (void *address = link.find(name))
        return address;
  }
  if (import.kind == Kind::Context)
    throw Error(ErrorKind::Link,
                "the context '" + name +
                    "' is not linked: link its address under that name");
  throw undefined(name, "the CPU");
}

void *Links::findAnySymbol(const std::string &name) const {
  for (const Link &link : links)
    if (!link.path.empty() || link.name == name)
      if (void *address =
              link.library ? link.library->find(name.c_str()) : link.find(name))
        return address;
  return findInSystem(name);
}

Error Links::undefined(const std::string &name,
                       const std::string &device) const {
  std::string searched;
  for (const Link &link : links)
    searched +=
        (searched.empty() ? "" : ", ") +
        (link.path.empty() ? link.name + (link.find(link.name) ? "" : " (null)")
                           : link.path);
  return {ErrorKind::Link,
          "the external function '" + name + "' is not " +
              (links.empty() ? "linked: link the library that defines it"
                             : "defined for " + device +
                                   " by what is linked: " + searched)};
}

} // namespace arrjit::runtime
