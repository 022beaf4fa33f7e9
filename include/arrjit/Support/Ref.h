// Reference counts that live in the object, so that a C handle can hold one.

#ifndef ARRJIT_SUPPORT_REF_H
#define ARRJIT_SUPPORT_REF_H

#include <atomic>
#include <cstdint>
#include <utility>

namespace arrjit {

/// Starts with one reference, which belongs to its maker.
class RefCounted {
public:
  RefCounted() = default;
  RefCounted(const RefCounted &) = delete;
  RefCounted &operator=(const RefCounted &) = delete;
  virtual ~RefCounted() = default;

  void retain() { count.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    if (count.fetch_sub(1, std::memory_order_acq_rel) == 1)
      delete this;
  }
  /// Fails if the object is already being destroyed.
  bool tryRetain() {
    int64_t seen = count.load();
    while (seen > 0 && !count.compare_exchange_weak(seen, seen + 1)) {
    }
    return seen > 0;
  }

private:
  std::atomic<int64_t> count = 1;
};

template <typename T> class Ref {
public:
  Ref() = default;
  explicit Ref(T &shared) : object(&shared) { object->retain(); }
  Ref(const Ref &other) : object(other.object) {
    if (object)
      object->retain();
  }
  Ref(Ref &&other) noexcept : object(other.leak()) {}
  Ref &operator=(Ref other) noexcept {
    std::swap(object, other.object);
    return *this;
  }
  ~Ref() {
    if (object)
      object->release();
  }

  /// Takes over a reference that the caller holds.
  static Ref adopt(T *owned) {
    Ref ref;
    ref.object = owned;
    return ref;
  }
  /// Hands the reference to the caller.
  T *leak() { return std::exchange(object, nullptr); }

  T *get() const { return object; }
  T *operator->() const { return object; }
  T &operator*() const { return *object; }
  explicit operator bool() const { return object != nullptr; }

private:
  T *object = nullptr;
};

} // namespace arrjit

#endif // ARRJIT_SUPPORT_REF_H
