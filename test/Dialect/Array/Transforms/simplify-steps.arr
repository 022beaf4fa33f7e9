# DEFINE: %{entry} = none
# DEFINE: %{check} = arrjit compile %s --entry %{entry} 'x=zeros(9999)' --emit=array \
# DEFINE:   | arrjit-opt --array-simplify-steps | FileCheck %s --check-prefix=%{entry}


# A `while` that only counts is a counted loop, whose range removes the checks.
# REDEFINE: %{entry} = counting
# RUN: %{check} --implicit-check-not=array.while --implicit-check-not=array.check
# counting: array.for "[[I:v[0-9]+]]" from "0" to "n0_0" step 1 {
# counting: array.write {{.*}} at ["[[I]]"]
def counting(x):
    i = 0
    while i < len(x):
        x[i] = 1
        i += 1


# A variable that takes equal steps is written in terms of the counter.
# REDEFINE: %{entry} = induction
# RUN: %{check} --implicit-check-not=carry --implicit-check-not=array.check
# induction: array.for "[[I:v[0-9]+]]" from "0" to "n0_0" step 1 {
# induction: kernel.value "ffromint(3*[[I]] + 5)"
def induction(x):
    at = 5
    for i in range(len(x)):
        x[i] = at
        at += 3


# REDEFINE: %{entry} = failing
# RUN: %{check} --implicit-check-not=array.if
# failing: array.check {{.*}} else "value" "negative"
def failing(x):
    for i in range(len(x)):
        if x[i] < 0:
            raise ValueError("negative")


# The branch shows the index to be in bounds.
# REDEFINE: %{entry} = guarded
# RUN: %{check} --implicit-check-not=array.check
# guarded: array.if
# guarded: array.read {{.*}} at ["{{v[0-9]+}} + 1"]
def guarded(x):
    for i in range(len(x)):
        if i + 1 < len(x):
            x[i] = x[i + 1]
