// The platform layer, on a system that has no test framework here. The
// arguments are a math library and an empty folder.

#include "arrjit/Runtime/Platform.h"
#include "arrjit/Support/Error.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace arrjit::runtime;

static void expect(bool holds, const char *text) {
  if (holds)
    return;
  std::puts(text);
  std::exit(1);
}

#define EXPECT(holds) expect(static_cast<bool>(holds), #holds)

static void libraries(const char *math) {
  SharedLibrary library(math);
  auto *root =
      reinterpret_cast<double (*)(double)>(library.findOwnFunction("sqrt"));
  EXPECT(root && root(9) == 3);
  EXPECT(!library.find("no_such_function"));
  EXPECT(findInSystem("memcpy") && !findInSystem("no_such_function"));
  std::string reason;
  try {
    SharedLibrary missing("no-such-library");
  } catch (const arrjit::Error &error) {
    reason = error.message;
  }
  EXPECT(reason.starts_with("no-such-library: "));
}

static void files(const std::string &empty) {
  std::string folder = empty + "/a/é";
  std::string file = folder + "/entry";
  EXPECT(!isPrivate(folder) && !publishFile(file, "lost"));
  EXPECT(makePrivateFolder(folder) && makePrivateFolder(folder));
  EXPECT(isPrivate(folder));
  EXPECT(publishFile(file, "first") && publishFile(file, {"a\n\0b", 4}));
  EXPECT(readPrivateFile(file, 4) == std::string("a\n\0b", 4));
  EXPECT(!readPrivateFile(file, 3) && !readPrivateFile(folder, 1 << 20));
  EXPECT(!isPrivate(empty + "/open") && !readPrivateFile(empty + "/open", 9));
}

static void machine() {
  EXPECT(usableMemory() > 0 && usableProcessors() > 0);
  EXPECT(!processorName().empty() && !buildIdentity().empty());
  EXPECT(!userCacheFolder().empty());
  size_t bytes = 3 << 20;
  void *pages = allocatePages(bytes);
  EXPECT(pages && reinterpret_cast<uintptr_t>(pages) % 4096 == 0);
  std::memset(pages, 1, bytes);
  freePages(pages, bytes);
  EXPECT(!allocatePages(size_t{1} << 60));
  static std::atomic<bool> ran = false;
  EXPECT(startThread([] { ran = true; }));
  while (!ran)
    relaxProcessor();
}

int main(int, char **words) {
  libraries(words[1]);
  files(words[2]);
  machine();
  std::puts("ok");
}
