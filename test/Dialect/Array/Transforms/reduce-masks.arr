# Selections by a mask, as the front end writes them and as array-reduce-masks leaves them.

# DEFINE: %{entry} = none
# DEFINE: %{check} = arrjit compile %s --entry %{entry} 'x=zeros(99)' 'k=zeros(99,int64)' --emit=array \
# DEFINE:   | arrjit-opt --array-reduce-masks --array-remove-dead-code \
# DEFINE:   | FileCheck %s --check-prefix=%{entry} --implicit-check-not=compacts --implicit-check-not=array.scan


# Equal masks have one count, and so their selections meet without a check.
# REDEFINE: %{entry} = product
# RUN: %{check} --implicit-check-not=array.check --implicit-check-not=array.fetch
# product: array.fetch
# product: arith.mulf
# product: array.map ["n0_0"]
# product-NEXT: ^bb0(%[[KEPT:.*]]: i1, %[[TERM:.*]]: f64)
# product-NEXT: %[[ZERO:.*]] = arith.constant 0.0
# product-NEXT: arith.select %[[KEPT]], %[[TERM]], %[[ZERO]]
# product: array.reduce {{.*}} (!array.of<f64 ["n0_0"]>)
def product(x, k):
    return (x[k > 0] * x[k > 0]).sum()


# An index that is not selected is neither checked nor used.
# REDEFINE: %{entry} = gather
# RUN: %{check}
# gather: ^bb0(%{{.*}}: i64, %[[KEPT:.*]]: i1)
# gather-NEXT: scf.if %[[KEPT]]
# gather: kernel.fault
# gather: kernel.load
# gather: arith.constant 0xFFF0000000000000
# gather-NEXT: arith.select
def gather(x, k):
    return x[k[k > 0]].max()


# A position in the selection needs the selection.
# REDEFINE: %{entry} = position
# RUN: %{check}
# position: array.scan
# position: because "a mask selects it"
def position(x, k):
    return x[k > 0].argmax()
