; What the runtime asks of macOS, which has no affinity masks.

@is_linux = private constant i1 false
@monotonic_clock = private constant i32 6

define internal void @get_affinity(ptr %mask) #0 {
  ret void
}

define internal void @set_affinity(ptr %mask) #0 {
  ret void
}
