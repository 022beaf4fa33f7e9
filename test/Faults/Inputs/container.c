// Preloaded, this shows a machine of 64 processors, and takes the files of its
// control groups from under $ROOT.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int sched_getaffinity(pid_t process, size_t size, cpu_set_t *set) {
  (void)process;
  memset(set, 0, size);
  memset(set, 0xFF, 8);
  return 0;
}

FILE *fopen64(const char *path, const char *mode) {
  FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");
  char moved[4096];
  snprintf(moved, sizeof(moved), "%s%s", getenv("ROOT"), path);
  return next(strstr(path, "/cgroup") ? moved : path, mode);
}
