// A plan as JSON, and its verifier.

#include "arrjit/Plan/IO.h"

#include "Plans.h"

#include <gtest/gtest.h>

namespace arrjit {
namespace {

TEST(PlanIO, ReadsBackWhatItWrote) {
  std::string text = plan::write(sizedByData());
  plan::Plan copy = plan::read(text);
  EXPECT_EQ(plan::write(copy), text);
  EXPECT_EQ(copy.code, sizedByData().code);
}

TEST(PlanIO, RefusesWhatIsInconsistent) {
  const char *cases[][3] = {
      {R"("version": 1)", R"("version": 2)", "version 2"},
      {R"(["extent",0,0])", R"(["extent",0,1])", "axis"},
      {R"(["extent",0,0])", R"(["extent",1,0])", "argument"},
      {R"(["extent",0,0])", R"(["add",0,0])", "comes after"},
      {R"(["extent",0,0])", R"(["index",0])", "inside the compiler"},
      {R"("kernel":0)", R"("kernel":1)", "kernel"},
      {R"("kernel":0)", R"("kernel":-1)", "in range"},
      {R"("bytes":8})", R"("bytes":9})", "more than a word"},
      {R"("release","buffer":2)", R"("release","buffer":0)", "an argument"},
      {R"("release")", R"("explode")", "explode"},
      {R"("guards")", R"("gourds")", "guards"},
      {R"("00ff")", R"("00f")", "hexadecimal"}};
  for (auto [from, to, cause] : cases) {
    std::string text = plan::write(sizedByData());
    text.replace(text.find(from), std::string_view(from).size(), to);
    std::string message = failure([&] { plan::read(text); });
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
  std::string text = plan::write(sizedByData());
  for (size_t size = 0; size + 1 < text.size(); size += 37)
    EXPECT_TRUE(failure([&] {
                  plan::read(text.substr(0, size));
                }).starts_with("invalid plan"));
  EXPECT_EQ(failure([] { plan::read(std::string(100000, '[')); }),
            "invalid plan: it nests too deeply");
}

} // namespace
} // namespace arrjit
