# RUN: arrjit compile %s 'x=zeros(1000000)' n=3 --schedule noparallel --emit=plan | FileCheck %s

# A loop is a jump past its end, its steps, and a jump back to its test.
# CHECK: "steps"
# CHECK: "assign"
# CHECK-NEXT: "jump"{{.*}}"to":5
# CHECK-NEXT: "launch"
# CHECK-NEXT: "assign"
# CHECK-NEXT: "jump"{{.*}}"to":1
def f(x, n):
    for _ in range(n):
        x += 1
