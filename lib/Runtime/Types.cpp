#include "arrjit/Runtime/Types.h"

#include "arrjit/Runtime/Platform.h"

#include <array>
#include <unordered_map>

namespace arrjit::runtime {
namespace {

struct Hash {
  size_t operator()(const DType &type) const { return type.hash(); }
};

const arrjit_dtype *internLocked(const DType &type) {
  static auto &types = *new std::unordered_map<DType, arrjit_dtype, Hash>;
  if (auto found = types.find(type); found != types.end())
    return &found->second;
  // The fields point into the record, which every copy of `type` shares.
  arrjit_dtype interned{type, type.size(), type.str(), type.name()};
  for (const Field &field : type.fields())
    interned.fields.push_back({field.name.c_str(), field.title.c_str(),
                               internLocked(field.type), field.offset,
                               static_cast<int32_t>(field.shape.size()),
                               field.shape.data()});
  return &types.emplace(type, std::move(interned)).first->second;
}

} // namespace

const arrjit_dtype *intern(const DType &type) {
  auto guard = lock(Lock::Types);
  return internLocked(type);
}

const arrjit_dtype *intern(ScalarKind kind) {
  static const auto scalars = [] {
    std::array<const arrjit_dtype *, ARRJIT_COMPLEX128 + 1> all;
    for (size_t i = 0; i < all.size(); ++i)
      all[i] = intern(DType(static_cast<ScalarKind>(i)));
    return all;
  }();
  return scalars[static_cast<size_t>(kind)];
}

} // namespace arrjit::runtime
