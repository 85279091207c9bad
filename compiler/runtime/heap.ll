; Memory for generated code. A block is known by the address of its data, which is 64-byte aligned and follows a header.
; Each thread has its own heap, which lists its blocks, so that a failed call can free them all.

%Header = type {
  ptr,        ; 0 the next block in its list
  ptr,        ; 1 the pointer that points to this block
  ptr,        ; 2 what malloc returned
  i64,        ; 3 how many bytes of data fit
  i64,        ; 4 its fate on release: 0 freed, 1 kept as a spare, 2 the caller's
  [3 x i64]
}

declare ptr @malloc(i64)
declare void @free(ptr)

; Rounds up to a quarter of the greatest power of two in `bytes`, or to 32 MB if that is less. So a block serves again
; while a decoder's sizes grow a little at each step. Pages that are never touched cost nothing.
define internal i64 @capacity_for(i64 %bytes) #0 {
  %zeros = call i64 @llvm.ctlz(i64 %bytes, i1 false)
  %fine_bits = call i64 @llvm.usub.sat(i64 61, i64 %zeros)
  %bits = call i64 @llvm.umin(i64 %fine_bits, i64 25)
  %mask = shl i64 -1, %bits
  %negated = sub i64 0, %bytes
  %rounded = and i64 %negated, %mask
  %capacity = sub i64 0, %rounded
  ret i64 %capacity
}

; Aligns by hand, because glibc's aligned allocations fragment its heap. Null if `bytes` is negative or too many.
define internal ptr @new_block(i64 %bytes) #0 {
entry:
  %is_sane = icmp ult i64 %bytes, u0x4000000000000000
  br i1 %is_sane, label %allocate, label %failed
allocate:
  %capacity = call i64 @capacity_for(i64 %bytes)
  %padded = add i64 %capacity, 128
  %raw = call ptr @malloc(i64 %padded)
  %is_null = icmp eq ptr %raw, null
  br i1 %is_null, label %failed, label %align
align:
  %beyond = getelementptr i8, ptr %raw, i64 127
  %block = call ptr @llvm.ptrmask(ptr %beyond, i64 -64)
  %raw.at = getelementptr %Header, ptr %block, i64 -1, i32 2
  %capacity.at = getelementptr %Header, ptr %block, i64 -1, i32 3
  store ptr %raw, ptr %raw.at
  store i64 %capacity, ptr %capacity.at
  call void @prefer_huge_pages(ptr %block, i64 %bytes)
  ret ptr %block
failed:
  ret ptr null
}

; Frees a block that is in no list: an output, for one.
define void @unspool_free(ptr %block) noinline #0 {
entry:
  %is_null = icmp eq ptr %block, null
  br i1 %is_null, label %done, label %free
free:
  %raw.at = getelementptr %Header, ptr %block, i64 -1, i32 2
  %raw = load ptr, ptr %raw.at
  call void @free(ptr %raw)
  br label %done
done:
  ret void
}

define internal void @link_block(ptr %list, ptr %block) #0 {
entry:
  %next = load ptr, ptr %list
  %next.at = getelementptr %Header, ptr %block, i64 -1, i32 0
  %back.at = getelementptr %Header, ptr %block, i64 -1, i32 1
  store ptr %next, ptr %next.at
  store ptr %list, ptr %back.at
  store ptr %block, ptr %list
  %is_last = icmp eq ptr %next, null
  br i1 %is_last, label %done, label %point_back
point_back:
  %next.back.at = getelementptr %Header, ptr %next, i64 -1, i32 1
  store ptr %next.at, ptr %next.back.at
  br label %done
done:
  ret void
}

define internal void @unlink_block(ptr %block) #0 {
entry:
  %next.at = getelementptr %Header, ptr %block, i64 -1, i32 0
  %back.at = getelementptr %Header, ptr %block, i64 -1, i32 1
  %next = load ptr, ptr %next.at
  %back = load ptr, ptr %back.at
  store ptr %next, ptr %back
  %is_last = icmp eq ptr %next, null
  br i1 %is_last, label %done, label %point_back
point_back:
  %next.back.at = getelementptr %Header, ptr %next, i64 -1, i32 1
  store ptr %back, ptr %next.back.at
  br label %done
done:
  ret void
}

; The first block of a list that holds from `bytes` to `most`. If none does, one is freed, so that spares never pile up.
define internal ptr @take_spare(ptr %spares, i64 %bytes, i64 %most) #0 {
entry:
  %first = load ptr, ptr %spares
  %is_empty = icmp eq ptr %first, null
  br i1 %is_empty, label %none, label %measure
measure:
  %block = phi ptr [%first, %entry], [%next, %advance]
  %capacity.at = getelementptr %Header, ptr %block, i64 -1, i32 3
  %capacity = load i64, ptr %capacity.at
  %is_enough = icmp uge i64 %capacity, %bytes
  %is_modest = icmp ule i64 %capacity, %most
  %fits = and i1 %is_enough, %is_modest
  br i1 %fits, label %take, label %advance
advance:
  %next.at = getelementptr %Header, ptr %block, i64 -1, i32 0
  %next = load ptr, ptr %next.at
  %is_last = icmp eq ptr %next, null
  br i1 %is_last, label %discard, label %measure
take:
  call void @unlink_block(ptr %block)
  ret ptr %block
discard:
  call void @unlink_block(ptr %block)
  call void @unspool_free(ptr %block)
  br label %none
none:
  ret ptr null
}

; `fate` is 1 for scratch, which is kept after its release so that its pages stay mapped, and otherwise 0.
define ptr @unspool_allocate(ptr %heap, i64 %bytes, i64 %fate) noinline #0 {
entry:
  %is_scratch = icmp eq i64 %fate, 1
  br i1 %is_scratch, label %reuse, label %create
reuse:
  %spares = getelementptr %Heap, ptr %heap, i32 0, i32 1
  %spare = call ptr @take_spare(ptr %spares, i64 %bytes, i64 -1)
  %found = icmp ne ptr %spare, null
  br i1 %found, label %track, label %create
create:
  %new = call ptr @new_block(i64 %bytes)
  %is_null = icmp eq ptr %new, null
  br i1 %is_null, label %failed, label %track
track:
  %block = phi ptr [%spare, %reuse], [%new, %create]
  %fate.at = getelementptr %Header, ptr %block, i64 -1, i32 4
  store i64 %fate, ptr %fate.at
  call void @link_block(ptr %heap, ptr %block)
  ret ptr %block
failed:
  ret ptr null
}

; Gives the next call outputs of earlier ones that the caller is done with. Their pages are mapped already, and the
; faults on new ones would take longer than writing them does. What the call does not use is freed at its end.
define void @unspool_recycle(ptr %context, ptr %blocks, i64 %count) #0 {
entry:
  %recycled = getelementptr %Context, ptr %context, i32 0, i32 17
  br label %next
next:
  %number = phi i64 [0, %entry], [%number.next, %link]
  %more = icmp slt i64 %number, %count
  br i1 %more, label %link, label %done
link:
  %block.at = getelementptr ptr, ptr %blocks, i64 %number
  %block = load ptr, ptr %block.at
  call void @link_block(ptr %recycled, ptr %block)
  %number.next = add i64 %number, 1
  br label %next
done:
  ret void
}

; A block that the main function will return.
define internal ptr @allocate_output(ptr %context, i64 %bytes) #0 {
entry:
  %heap = getelementptr %Context, ptr %context, i32 0, i32 11
  %is_small = icmp ult i64 %bytes, 4096  ; None such is recycled.
  br i1 %is_small, label %create, label %reuse
reuse:
  %recycled = getelementptr %Context, ptr %context, i32 0, i32 17
  %capacity = call i64 @capacity_for(i64 %bytes)
  %block = call ptr @take_spare(ptr %recycled, i64 %bytes, i64 %capacity)
  %found = icmp ne ptr %block, null
  br i1 %found, label %track, label %create
track:
  %fate.at = getelementptr %Header, ptr %block, i64 -1, i32 4
  store i64 0, ptr %fate.at
  call void @link_block(ptr %heap, ptr %block)
  ret ptr %block
create:
  %new = call ptr @unspool_allocate(ptr %heap, i64 %bytes, i64 0)
  ret ptr %new
}

define void @unspool_release(ptr %heap, ptr %block) noinline #0 {
entry:
  call void @unlink_block(ptr %block)
  %fate.at = getelementptr %Header, ptr %block, i64 -1, i32 4
  %fate = load i64, ptr %fate.at
  %is_scratch = icmp eq i64 %fate, 1
  %capacity.at = getelementptr %Header, ptr %block, i64 -1, i32 3
  %capacity = load i64, ptr %capacity.at
  %is_modest = icmp ule i64 %capacity, u0x4000000  ; A worker would hold a spare for ever, so 64 MB is the most.
  %is_kept = and i1 %is_scratch, %is_modest
  br i1 %is_kept, label %keep, label %free
keep:
  %spares = getelementptr %Heap, ptr %heap, i32 0, i32 1
  call void @link_block(ptr %spares, ptr %block)
  ret void
free:
  call void @unspool_free(ptr %block)
  ret void
}

define internal void @release_all(ptr %heap, i1 %leave_outputs) #0 {
entry:
  br label %next
next:
  %block = load ptr, ptr %heap
  %is_empty = icmp eq ptr %block, null
  br i1 %is_empty, label %done, label %judge
judge:
  %fate.at = getelementptr %Header, ptr %block, i64 -1, i32 4
  %fate = load i64, ptr %fate.at
  %is_output = icmp eq i64 %fate, 2
  %stays = and i1 %is_output, %leave_outputs
  br i1 %stays, label %forget, label %release
forget:
  call void @unlink_block(ptr %block)
  br label %next
release:
  call void @unspool_release(ptr %heap, ptr %block)
  br label %next
done:
  ret void
}

; Makes a result the caller's. One that is no block of its own (an input, a constant, another output) is copied.
; `is_block` saves the search for a result that is known to be one.
define internal ptr @hand_over(ptr %heap, ptr %data, i64 %bytes, i64 %is_block) #0 {
entry:
  %is_known = icmp ne i64 %is_block, 0
  br i1 %is_known, label %found, label %search
search:
  %link = phi ptr [%heap, %entry], [%next.at, %compare]
  %block = load ptr, ptr %link
  %is_end = icmp eq ptr %block, null
  br i1 %is_end, label %allocate, label %compare
compare:
  %next.at = getelementptr %Header, ptr %block, i64 -1, i32 0
  %is_it = icmp eq ptr %block, %data
  br i1 %is_it, label %found, label %search
found:
  %fate.at = getelementptr %Header, ptr %data, i64 -1, i32 4
  %fate = load i64, ptr %fate.at
  store i64 2, ptr %fate.at
  %is_taken = icmp eq i64 %fate, 2
  br i1 %is_taken, label %allocate, label %done
allocate:
  %copy = call ptr @unspool_allocate(ptr %heap, i64 %bytes, i64 2)
  %is_null = icmp eq ptr %copy, null
  br i1 %is_null, label %done, label %fill
fill:
  call void @llvm.memcpy(ptr %copy, ptr %data, i64 %bytes, i1 false)
  br label %done
done:
  %result = phi ptr [%data, %found], [null, %allocate], [%copy, %fill]
  ret ptr %result
}

; The context's arena, of at least `bytes`. One that is far too large, by 32 MB and four times, is given back.
; One of over 256 MB lasts only for this call, unless the last call needed half as much too.
define ptr @unspool_arena(ptr %context, i64 %bytes) noinline #0 {
entry:
  %arena.at = getelementptr %Context, ptr %context, i32 0, i32 4
  %size.at = getelementptr %Context, ptr %context, i32 0, i32 5
  %arena = load ptr, ptr %arena.at
  %size = load i64, ptr %size.at
  %exists = icmp ne ptr %arena, null
  %fits = icmp uge i64 %size, %bytes
  %fourfold = shl i64 %bytes, 2
  %most = add i64 %fourfold, u0x2000000
  %is_modest = icmp ule i64 %size, %most
  %suits = and i1 %fits, %is_modest
  %serves = and i1 %exists, %suits
  br i1 %serves, label %done, label %grow
grow:
  call void @unspool_free(ptr %arena)
  %capacity = call i64 @capacity_for(i64 %bytes)
  %new = call ptr @new_block(i64 %bytes)
  store ptr %new, ptr %arena.at
  store i64 %capacity, ptr %size.at
  %is_null = icmp eq ptr %new, null
  br i1 %is_null, label %done, label %decide_fate
decide_fate:
  %is_small = icmp ule i64 %bytes, u0x10000000
  %half = lshr i64 %bytes, 1
  %is_habit = icmp uge i64 %size, %half
  %is_kept = or i1 %is_small, %is_habit
  %fate = zext i1 %is_kept to i64
  %fate.at = getelementptr %Header, ptr %new, i64 -1, i32 4
  store i64 %fate, ptr %fate.at
  br label %done
done:
  %result = phi ptr [%arena, %entry], [null, %grow], [%new, %decide_fate]
  ret ptr %result
}

; Frees an arena that was only for this call. Its size stays in the context, for the next call to compare with.
define internal void @drop_passing_arena(ptr %context) #0 {
entry:
  %arena.at = getelementptr %Context, ptr %context, i32 0, i32 4
  %arena = load ptr, ptr %arena.at
  %is_null = icmp eq ptr %arena, null
  br i1 %is_null, label %done, label %judge
judge:
  %fate.at = getelementptr %Header, ptr %arena, i64 -1, i32 4
  %fate = load i64, ptr %fate.at
  %is_kept = icmp eq i64 %fate, 1
  br i1 %is_kept, label %done, label %free
free:
  call void @unspool_free(ptr %arena)
  store ptr null, ptr %arena.at
  br label %done
done:
  ret void
}

define internal void @free_spares(ptr %heap) #0 {
  %spares = getelementptr %Heap, ptr %heap, i32 0, i32 1
  call void @free_list(ptr %spares)
  ret void
}

define internal void @free_list(ptr %list) #0 {
entry:
  br label %next
next:
  %block = load ptr, ptr %list
  %is_empty = icmp eq ptr %block, null
  br i1 %is_empty, label %done, label %free
free:
  call void @unlink_block(ptr %block)
  call void @unspool_free(ptr %block)
  br label %next
done:
  ret void
}

; Frees all that a context keeps between calls.
define void @unspool_clear(ptr %context) #0 {
entry:
  %arena.at = getelementptr %Context, ptr %context, i32 0, i32 4
  %arena = load ptr, ptr %arena.at
  call void @unspool_free(ptr %arena)
  store ptr null, ptr %arena.at
  %main = getelementptr %Context, ptr %context, i32 0, i32 11
  %tasks = getelementptr %Context, ptr %context, i32 0, i32 12
  call void @free_spares(ptr %main)
  call void @free_spares(ptr %tasks)
  %recycled = getelementptr %Context, ptr %context, i32 0, i32 17
  call void @free_list(ptr %recycled)
  %team.at = getelementptr %Context, ptr %context, i32 0, i32 16
  %team = load ptr, ptr %team.at
  %has_team = icmp ne ptr %team, null
  br i1 %has_team, label %member, label %done
member:
  %number = phi i64 [0, %entry], [%number.next, %member]
  %heap = getelementptr %Team, ptr %team, i32 0, i32 2, i64 %number
  call void @free_spares(ptr %heap)
  %number.next = add i64 %number, 1
  %more = icmp ult i64 %number.next, 256
  br i1 %more, label %member, label %done
done:
  ret void
}
