// The arrays of a warm call, which must not cost a heap allocation.

#ifndef ARRJIT_SUPPORT_SCRATCH_H
#define ARRJIT_SUPPORT_SCRATCH_H

#include <cstddef>
#include <memory>

namespace arrjit {

/// A fixed number of default-initialised elements, held inline if there are no
/// more than `Inline`. Integers start with no value.
template <typename T, size_t Inline> class Scratch {
public:
  explicit Scratch(size_t count)
      : first(count <= Inline ? reinterpret_cast<T *>(storage)
                              : std::allocator<T>().allocate(count)),
        count(count) {
    std::uninitialized_default_construct_n(first, count);
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() {
    std::destroy_n(first, count);
    if (count > Inline)
      std::allocator<T>().deallocate(first, count);
  }

  size_t size() const { return count; }
  T *begin() const { return first; }
  T *end() const { return first + count; }
  T &operator[](size_t index) const { return first[index]; }

private:
  T *first;
  size_t count;
  alignas(T) std::byte storage[Inline * sizeof(T)];
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_SCRATCH_H
