; Kernels with what the GPU lowering makes, for both GPU back ends. A test
; appends ptx.ll or spirv.ll, which define the thread ids and the barrier.

@tile = internal addrspace(3) global [256 x i8] undef, align 16

define void @axpy(ptr addrspace(1) noalias %x, ptr addrspace(1) noalias %y, i64 %offset, i32 %n) "arrjit-kernel"="64" {
  %thread = call i32 @thread_id()
  %group = call i32 @group_id()
  %first = mul i32 %group, 64
  %unit = add i32 %first, %thread
  %i = mul i32 %unit, 4
  %bytes = mul i32 %i, 4
  %base = getelementptr i8, ptr addrspace(1) %x, i64 %offset
  %from = getelementptr i8, ptr addrspace(1) %base, i32 %bytes
  %to = getelementptr i8, ptr addrspace(1) %y, i32 %bytes
  %left = sub i32 %n, %i
  %whole = icmp sge i32 %left, 4
  br i1 %whole, label %body, label %tail
body:
  %a = load <4 x float>, ptr addrspace(1) %from, align 16, !invariant.load !{}
  %b = fmul <4 x float> %a, %a
  %c = fadd <4 x float> %b, splat (float 1.0)
  %d = call <4 x float> @llvm.sqrt(<4 x float> %c)
  %e = fdiv <4 x float> %a, %d
  store <4 x float> %e, ptr addrspace(1) %to, align 16
  ret void
tail:
  %one = insertelement <4 x i32> poison, i32 %left, i32 0
  %limit = shufflevector <4 x i32> %one, <4 x i32> poison, <4 x i32> zeroinitializer
  %mask = icmp slt <4 x i32> <i32 0, i32 1, i32 2, i32 3>, %limit
  %t = call <4 x float> @llvm.masked.load(ptr addrspace(1) align 4 %from, <4 x i1> %mask, <4 x float> zeroinitializer)
  call void @llvm.masked.store(<4 x float> %t, ptr addrspace(1) align 4 %to, <4 x i1> %mask)
  ret void
}

; Each group's sum, by a tree in local memory.
define void @sum(ptr addrspace(1) %x, ptr addrspace(1) %y) "arrjit-kernel"="64" {
entry:
  %thread = call i32 @thread_id()
  %group = call i32 @group_id()
  %first = mul i32 %group, 64
  %i = add i32 %first, %thread
  %bytes = mul i32 %i, 4
  %from = getelementptr i8, ptr addrspace(1) %x, i32 %bytes
  %value = load float, ptr addrspace(1) %from
  %place = mul i32 %thread, 4
  %mine = getelementptr i8, ptr addrspace(3) @tile, i32 %place
  store float %value, ptr addrspace(3) %mine
  br label %loop
loop:
  %step = phi i32 [128, %entry], [%half, %next]
  call void @barrier()
  %active = icmp ult i32 %place, %step
  br i1 %active, label %add, label %next
add:
  %other = getelementptr i8, ptr addrspace(3) %mine, i32 %step
  %a = load float, ptr addrspace(3) %mine
  %b = load float, ptr addrspace(3) %other
  %c = fadd float %a, %b
  store float %c, ptr addrspace(3) %mine
  br label %next
next:
  %half = lshr i32 %step, 1
  %more = icmp ugt i32 %half, 4
  br i1 %more, label %loop, label %done
done:
  call void @barrier()
  %even = load float, ptr addrspace(3) @tile
  %odd = load float, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @tile, i32 4)
  %total = fadd float %even, %odd
  %slot = mul i32 %group, 4
  %to = getelementptr i8, ptr addrspace(1) %y, i32 %slot
  store float %total, ptr addrspace(1) %to
  ret void
}

; Counts the threads in y[1], and sums their ids as floats in y[0].
define void @atomics(ptr addrspace(1) %y) "arrjit-kernel"="64" {
entry:
  %count = getelementptr i8, ptr addrspace(1) %y, i64 4
  %ignored = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic
  %thread = call i32 @thread_id()
  %term = uitofp i32 %thread to float
  %start = load i32, ptr addrspace(1) %y
  br label %retry
retry:
  %old = phi i32 [%start, %entry], [%seen, %retry]
  %real = bitcast i32 %old to float
  %sum = fadd float %real, %term
  %new = bitcast float %sum to i32
  %pair = cmpxchg ptr addrspace(1) %y, i32 %old, i32 %new monotonic monotonic
  %seen = extractvalue {i32, i1} %pair, 0
  %stored = extractvalue {i32, i1} %pair, 1
  br i1 %stored, label %done, label %retry
done:
  ret void
}

; Doubles each of 16 bytes until it reaches 100, then looks it up in a table.
define void @masks(ptr addrspace(1) %x, ptr addrspace(1) %table) "arrjit-kernel"="1" {
entry:
  %start = load <16 x i8>, ptr addrspace(1) %x, align 16
  %nonzero = icmp ne <16 x i8> %start, zeroinitializer
  br label %loop
loop:
  %value = phi <16 x i8> [%start, %entry], [%next, %loop]
  %live = phi <16 x i1> [%nonzero, %entry], [%still, %loop]
  %small = icmp ult <16 x i8> %value, splat (i8 100)
  %still = and <16 x i1> %live, %small
  %twice = add <16 x i8> %value, %value
  %next = select <16 x i1> %still, <16 x i8> %twice, <16 x i8> %value
  %any = call i1 @llvm.vector.reduce.or(<16 x i1> %still)
  br i1 %any, label %loop, label %done
done:
  %index = zext <16 x i8> %next to <16 x i32>
  %places = getelementptr i8, ptr addrspace(1) %table, <16 x i32> %index
  %found = call <16 x i8> @llvm.masked.gather(<16 x ptr addrspace(1)> align 1 %places, <16 x i1> %nonzero, <16 x i8> splat (i8 7))
  store <16 x i8> %found, ptr addrspace(1) %x, align 16
  ret void
}
