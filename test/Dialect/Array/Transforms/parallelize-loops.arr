# DEFINE: %{entry} = none
# DEFINE: %{check} = arrjit compile %s --entry %{entry} 'x=zeros(9999)' 'k=zeros(9999,int64)' \
# DEFINE:     'a=zeros((999,999))' --emit=array \
# DEFINE:   | arrjit-opt --array-simplify-steps --array-parallelize-loops --array-remove-dead-code \
# DEFINE:   | FileCheck %s --check-prefix=%{entry}
# DEFINE: %{lifted} = %{check} --implicit-check-not=array.for


# REDEFINE: %{entry} = independent
# RUN: %{lifted}
# independent: array.read {{.*}} at ["i0", "i1"] {{.*}} <f64 ["n2_0", "n2_1"]>
# independent: array.map ["n2_0", "n2_1"]
# independent: array.write {{.*}} at ["i0", "i1"]
def independent(x, k, a):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            a[i, j] = a[i, j] * 2 + i


# REDEFINE: %{entry} = dependent
# RUN: %{check} --implicit-check-not='parallel {'
# dependent: the load on line [[#@LINE+4]] may reach an element after the store on line [[#@LINE+4]]
# dependent: array.for
def dependent(x, k, a):
    for i in range(2, len(x)):
        x[i] = x[i - 2] * 2


# REDEFINE: %{entry} = count
# RUN: %{lifted}
# count: array.reduce {{.*}} (!array.of<i64 ["n0_0"]>) -> !array.of<i64 []>
# count: arith.addi
def count(x, k, a):
    n = 0
    for i in range(len(x)):
        if x[i] < 1:
            n += 1
    return n


# Each iteration of the outer loop adds its floats in order.
# REDEFINE: %{entry} = ordered
# RUN: %{lifted}
# ordered: array.reduce {{.*}}ordered
def ordered(x, k, a):
    for i in range(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j]
        x[i] = total


# REDEFINE: %{entry} = running
# RUN: %{lifted}
# running: array.scan
# running: arith.cmpi sgt
def running(x, k, a):
    peak = k[0]
    for i in range(len(k)):
        peak = max(peak, k[i])
        x[i] = peak


# REDEFINE: %{entry} = scatter
# RUN: %{lifted}
# scatter: kernel.update {{.*}} : i64 combine
def scatter(x, k, a):
    counts = zeros(256, int64)
    for i in range(len(k)):
        counts[k[i]] += 1
    return counts


# A failure is ranked by its iteration, and the host raises the first.
# REDEFINE: %{entry} = gather
# RUN: %{lifted}
# gather:      %[[RECORD:.*]] = array.alloc "56" zeroed
# gather:      %[[RANK:.*]] = kernel.value "i0"
# gather-NEXT: kernel.report %[[RECORD]] rank %[[RANK]]
# gather:      array.fetch %[[RECORD]]["0"]
# gather:      array.check {{.*}} else "index"
def gather(x, k, a):
    out = empty(len(k))
    for i in range(len(k)):
        out[i] = x[k[i]]
    return out


# The lengths come from data, so each iteration stays whole.
# REDEFINE: %{entry} = ragged
# RUN: %{check}
# ragged: array.for {{.*}} parallel {
# ragged: array.reduce
def ragged(x, k, a):
    out = empty(len(k) - 1)
    for i in range(len(out)):
        out[i] = x[k[i] : k[i + 1]].sum()
    return out


# The diagonals run in order, and the tiles of each at once.
# REDEFINE: %{entry} = table
# RUN: %{check}
# table:      runs as a wavefront
# table:      array.for {{.*}} step 1 {
# table-NEXT:   array.for {{.*}} parallel {
def table(x, k, a):
    for i in range(1, a.shape[0]):
        for j in range(1, a.shape[1]):
            a[i, j] = a[i - 1, j] * a[i, j - 1]
