# RUN: arrjit compile %s --entry inside 'a=zeros((9,9))' --emit=kernel | FileCheck %s --check-prefix=INSIDE
# RUN: arrjit compile %s --entry outside 'a=zeros((9,9))' --emit=kernel | FileCheck %s --check-prefix=OUTSIDE


# The counters' ranges leave no check, no clamp and no copy.
# INSIDE: array.while {{.*}} outlined {
# INSIDE-NOT: {{array.check|min\(|max\(|select\(|array.alloc}}
def inside(a):
    for k in range(len(a) - 1):
        for i in range(k + 1, len(a)):
            a[i, k + 1 :] -= a[k, k + 1 :]
            a[i // 2, i % 3] = 0


# OUTSIDE: array.while
# OUTSIDE: array.check {{.*}} "index"
def outside(a):
    for k in range(len(a)):
        a[k, k + 1] = 0
