// Preloaded, this fails the library's Nth allocation or file operation, and
// counts what the library holds.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/// Calls from elsewhere are left alone.
uintptr_t library_begin, library_end;
/// The call that fails, counted from 1.
long allocations_until_failure, writes_until_failure;
/// The pool tries a second time, so the allocation after that one fails too.
static int fails_again;
long live_blocks, mapped_bytes;

void *__libc_malloc(size_t);
void __libc_free(void *);

#define IS_OURS                                                                \
  ((uintptr_t)__builtin_return_address(0) - library_begin <                    \
   library_end - library_begin)
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int fails(long *countdown, int error) {
  if (*countdown == 0 || --*countdown > 0)
    return 0;
  errno = error;
  return 1;
}

static int allocation_fails(void) {
  int is_retry = fails_again;
  fails_again = fails(&allocations_until_failure, ENOMEM);
  return is_retry || fails_again;
}

/// Moves a block into or out of the table, and says whether it did.
static int exchange(void *from, void *to) {
  static void *blocks[64];
  for (int k = 0; k < 64; ++k)
    if (blocks[k] == from)
      return blocks[k] = to, 1;
  return 0;
}

void *malloc(size_t bytes) {
  if (IS_OURS && allocation_fails())
    return NULL;
  void *block = __libc_malloc(bytes);
  live_blocks += IS_OURS && exchange(NULL, block);
  return block;
}

/// By a tail call, the library may free a block with another's return address.
void free(void *block) {
  live_blocks -= block && exchange(block, NULL);
  __libc_free(block);
}

void *mmap(void *at, size_t bytes, int access, int flags, int file,
           off_t from) {
  if (IS_OURS && allocation_fails())
    return MAP_FAILED;
  mapped_bytes += IS_OURS ? bytes : 0;
  return NEXT(mmap)(at, bytes, access, flags, file, from);
}

int munmap(void *at, size_t bytes) {
  mapped_bytes -= IS_OURS ? bytes : 0;
  return NEXT(munmap)(at, bytes);
}

#define WRITE_FAILS (IS_OURS && fails(&writes_until_failure, ENOSPC))

int mkdir(const char *path, mode_t mode) {
  return WRITE_FAILS ? -1 : NEXT(mkdir)(path, mode);
}

int mkostemp(char *path, int flags) {
  return WRITE_FAILS ? -1 : NEXT(mkostemp)(path, flags);
}

ssize_t write(int file, const void *data, size_t bytes) {
  return NEXT(write)(file, data, WRITE_FAILS ? bytes / 2 : bytes);
}

int close(int file) {
  int status = NEXT(close)(file);
  return WRITE_FAILS ? -1 : status;
}

int rename(const char *from, const char *to) {
  return WRITE_FAILS ? -1 : NEXT(rename)(from, to);
}
