# What the passes over loops are given: counted loops, and a subscript for each axis.

# DEFINE: %{entry} = none
# DEFINE: %{arguments} = 'a=zeros((9,9))'
# DEFINE: %{check} = arrjit compile %s --entry %{entry} %{arguments} --emit=array \
# DEFINE:   | arrjit-opt --array-remove-dead-code | FileCheck %s --check-prefix=%{entry} --implicit-check-not=while


# REDEFINE: %{entry} = windows
# RUN: %{check}
# windows-DAG: #[[IN:.*]] = #kernel.layout<shape = ["n0_0", "n0_1"], offset = "8*n0_1*i0 + 8*i1">
# windows-DAG: #[[OUT:.*]] = #kernel.layout<shape = ["n0_0 - 1", "n0_1 - 1"]
# windows: array.for "v0" from "0" to "n0_0 - 1" step 1 {
# windows-NEXT: array.for "v1" from "0" to "n0_1 - 1" step 1 {
# windows-NEXT: array.read {{.*}} at ["v0 + i0", "v1 + i1"] in #[[IN]] : <f64 ["2", "2"]>
# windows: array.write {{.*}} at ["v0", "v1"] in #[[OUT]] :
def windows(a):
    out = empty((a.shape[0] - 1, a.shape[1] - 1))
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = a[y : y + 2, x : x + 2].max()
    return out


# A range's own start is in the subscripts.
# REDEFINE: %{entry} = triangle
# RUN: %{check}
# triangle: array.for "v0" from "0" to "n0_0" step 1 {
# triangle-NEXT: array.for "v1" from "0" to "n0_0 - v0 - 1" step 1 {
# triangle-DAG: array.read {{.*}} at ["v0", "v0 + i0"] in #layout :
# triangle-DAG: array.write {{.*}} at ["v0 + v1 + 1", "v0 + i0"] in #layout :
def triangle(a):
    for k in range(len(a)):
        for i in range(k + 1, len(a)):
            a[i, k:] -= a[i, k] * a[k, k:]


# Accesses under a branch have subscripts too.
# REDEFINE: %{entry} = wavefront
# RUN: %{check}
# wavefront: array.if
# wavefront-NEXT: array.read {{.*}} at ["v0", "v1 + 1"] in #[[TABLE:[a-z0-9]*]] :
# wavefront: } else {
# wavefront-NEXT: array.read {{.*}} at ["v0 + 1", "v1"] in #[[TABLE]] :
# wavefront: array.write {{.*}} at ["v0 + 1", "v1 + 1"] in #[[TABLE]] :
def wavefront(a):
    for i in range(a.shape[0] - 1):
        for j in range(a.shape[1] - 1):
            a[i + 1, j + 1] = a[i, j + 1] if a[i, j] > 0 else a[i + 1, j]


# Every view of an array indexes the one layout.
# REDEFINE: %{entry} = rows
# RUN: %{check}
# rows: array.for "v0" from "0" to "min({{.*}})" step 1 {
# rows: array.read {{.*}} at ["i0", "n0_1 - v0 - 1"] in #layout :
# rows: array.write {{.*}} at ["v0", "0"] in #layout :
def rows(a):
    for k, (row, column) in enumerate(zip(a, reversed(a.T))):
        row[0] = column.sum() + k


# REDEFINE: %{entry} = time_steps
# RUN: %{check}
# time_steps: array.for {{.*}} step 1 carry(%[[U:[0-9]+]] = %{{[0-9]+}}, %[[V:[0-9]+]] = %{{[0-9]+}}) {
# time_steps: array.read %[[U]]{{.*}} at ["i0 + 2", "i1"] in #layout :
# time_steps: array.write {{.*}}, %[[V]]{{.*}} at ["i0 + 1", "i1"] in #layout :
# time_steps-NEXT: array.next [] (%[[V]], %[[U]])
def time_steps(a):
    u, v = a.copy(), a.copy()
    for _ in range(len(a)):
        v[1:-1] = u[:-2] + u[2:]
        u, v = v, u
    return u


# `continue` does not end the loop, so there is no `while`.
# REDEFINE: %{entry} = count
# RUN: %{check}
# count: array.for "v0" from "0" to "n0_0" step 1 carry("[[N:v[0-9]+]]" = "0") {
# count: array.next ["select({{.*}}, [[N]], [[N]] + 1)"]
# count: array.host_result "<i8" ["[[N]]"]
def count(a):
    hits = 0
    for i in range(len(a)):
        if a[i, 0] < 0:
            continue
        hits += 1
    return hits


# REDEFINE: %{entry} = search
# RUN: %{check}
# search: array.for "v0" {{.*}} carry("[[MORE:v[0-9]+]]" = "1") while "[[MORE]]" {
def search(a):
    for i in range(len(a)):
        if a[i, 0] < 0:
            break
        a[i, 1] = 0


# REDEFINE: %{entry} = peeled
# RUN: %{check}
# peeled: array.for "v{{[0-9]+}}" from "1" to "n0_0" step 1 carry(
def peeled(a):
    last = None
    for i in range(len(a)):
        if i > 0:
            a[i] += last
        last = a[i] * 2


# Indices from data are variables on the host, and operands in element code.
# REDEFINE: %{entry} = scatter
# REDEFINE: %{arguments} = 'a=zeros((9,9))' 'b=zeros((9,9),int64)'
# RUN: %{check}
# scatter: array.fetch {{.*}} at ["v0", "0"] in #layout{{[0-9]*}} bytes 8 into 1
# scatter: array.write {{.*}} at ["v0", "select(lt(v1, 0), n0_1 + v1, v1)"] in #[[A:[a-z0-9]*]] :
# scatter: kernel.update {{.*}} at ["v0", "x0"] in #[[A]] :
def scatter(a, b):
    for i in range(len(a)):
        a[i, b[i, 0]] += 1
        add.at(a[i], b[i], 1.0)


# Each part of a complex number has a layout of its own.
# REDEFINE: %{entry} = parts
# REDEFINE: %{arguments} = 'a=zeros(9,complex128)'
# RUN: %{check}
# parts-DAG: #[[REAL:.*]] = #kernel.layout<shape = ["n0_0"], offset = "16*i0">
# parts-DAG: #[[IMAG:.*]] = #kernel.layout<shape = ["n0_0"], offset = "16*i0 + 8">
# parts: array.read {{.*}} at ["v0"] in #[[IMAG]] :
# parts: array.write {{.*}} at ["v0 + 1"] in #[[REAL]] :
def parts(a):
    for i in range(len(a) - 1):
        a.real[i + 1] = a.imag[i]


# Only the loop over a `prange` is vouched for.
# REDEFINE: %{entry} = promised
# REDEFINE: %{arguments} = 'a=zeros((9,9))'
# RUN: %{check}
# promised: array.for "v0" from "0" to "n0_0" step 1 vouched {
# promised-NEXT: array.for "v1" from "0" to "n0_1" step 1 {
def promised(a):
    for i in prange(len(a)):
        for j in range(a.shape[1]):
            a[i, j] = j
