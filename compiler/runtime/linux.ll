; What the runtime asks of Linux. A mask has 1,024 bits, as the C library's cpu_set_t does.

@monotonic_clock = private constant i32 1

declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @sched_setaffinity(i32, i64, ptr)

define internal void @get_affinity(ptr %mask) #0 {
  call i32 @sched_getaffinity(i32 0, i64 128, ptr %mask)
  ret void
}

define internal void @set_affinity(ptr %mask) #0 {
  call i32 @sched_setaffinity(i32 0, i64 128, ptr %mask)
  ret void
}
