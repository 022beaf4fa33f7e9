; The thread ids and the barrier of gpu.ll, as they are lowered for SPIR-V.

declare i64 @_Z12get_local_idj(i32) nounwind willreturn memory(none)
declare i64 @_Z12get_group_idj(i32) nounwind willreturn memory(none)
declare void @_Z7barrierj(i32) convergent nounwind willreturn

define internal i32 @thread_id() alwaysinline {
  %wide = call i64 @_Z12get_local_idj(i32 0)
  %id = trunc i64 %wide to i32
  ret i32 %id
}

define internal i32 @group_id() alwaysinline {
  %wide = call i64 @_Z12get_group_idj(i32 0)
  %id = trunc i64 %wide to i32
  ret i32 %id
}

define internal void @barrier() alwaysinline convergent {
  call void @_Z7barrierj(i32 1)
  ret void
}
