#include "GPU/LocalArray.h"

#include "arrjit/Dialect/Kernel/IR/Utils.h"

using namespace mlir;
using namespace arrjit::kernel;

namespace arrjit::codegen::gpu {

LocalArray::LocalArray(VectorBuilder &builder, Type element, int64_t size)
    : builder(builder), element(element),
      stored(element.isInteger(1) ? builder.getI8Type() : element),
      base(builder.atEntry([&] {
        return device::LocalOp::create(
            builder, builder.getType<device::ArrayType>(stored, size));
      })) {}

Value LocalArray::addressOf(Value position) const {
  return device::ElementOp::create(
      builder, builder.pointerType(device::Space::Local), base, position);
}

Value LocalArray::get(Value position) const {
  Values lanes;
  for (unsigned k = 0; k < widthOf(position); ++k)
    lanes.push_back(builder.load(stored, addressOf(builder.lane(position, k)),
                                 bytesOf(stored)));
  return builder.resize(builder.fromLanes(lanes), element);
}

Value LocalArray::getRun(Value position, unsigned count) const {
  return builder.resize(builder.load(laneType(stored, count),
                                     addressOf(position),
                                     count * bytesOf(stored)),
                        element);
}

void LocalArray::set(Value position, Value value) const {
  value = builder.resize(value, stored);
  for (unsigned k = 0; k < widthOf(position); ++k)
    builder.store(builder.lane(value, k), addressOf(builder.lane(position, k)),
                  bytesOf(stored));
}

} // namespace arrjit::codegen::gpu
