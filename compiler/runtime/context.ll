; The state of one call, and what generated code asks of it. `Context` in executable.py mirrors the layout.
; A message is a string whose first byte is the status; null means success.

%Heap = type {
  ptr,    ; 0 the blocks in use
  ptr     ; 1 spare blocks of scratch
}

; Where a model is in its sequence of random numbers.
%Draws = type {
  i64,    ; 0 how many calls have begun
  i64,    ; 1 whether the seed stands in for the system's entropy
  i64     ; 2 the seed
}

%Context = type {
  ptr,    ; 0 the table of constants
  i64,    ; 1 how many threads may work on the call
  i64,    ; 2 set, from anywhere, to cancel the call
  ptr,    ; 3 the text of the last failure
  ptr,    ; 4 the arena
  i64,    ; 5 its size
  ptr,    ; 6 null, or `i32 hook()`, which a long call asks now and then whether to stop
  i64,    ; 7 when to ask it next
  ptr,    ; 8 in a profiling build, a %Lap for each site
  i64,    ; 9 when the last lap ended
  i64,    ; 10 the arithmetic done since then
  %Heap,  ; 11 for the main function
  %Heap,  ; 12 for the tasks that the calling thread runs
  i64,    ; 13 a digest of the caller's affinity mask, or 0 until this call has read it
  [16 x i64], ; 14 that mask
  ptr,    ; 15 null, or `i32 external(call)`, which stands in for the functions of all kept ops
  ptr,    ; 16 null, or the %Team that works in place of the pool
  ptr,    ; 17 the blocks that have been recycled for this call
  i64,    ; 18 the bytes that have been loaded and stored since the last lap
  ptr,    ; 19 null, or the %Draws that this context shares with others
  %Draws, ; 20 its own, otherwise
  i64,    ; 21 the number of this call
  ptr     ; 22 null, or a %Supplied for each output
}

; The threads of a program's own OpenMP runtime.
%Team = type {
  ptr,    ; 0 GOMP_parallel
  ptr,    ; 1 omp_get_thread_num
  [256 x %Heap]
}

%Lap = type { i64, i64, i64 }  ; nanoseconds, arithmetic operations, bytes

@cancelled = private constant [24 x i8] c"\03the call was cancelled\00"
@no_entropy = private constant [54 x i8] c"\01the system has no random numbers to give; set a seed\00"

define internal ptr @draws_of(ptr %context) #0 {
  %shared.at = getelementptr %Context, ptr %context, i32 0, i32 19
  %shared = load ptr, ptr %shared.at
  %own = getelementptr %Context, ptr %context, i32 0, i32 20
  %is_alone = icmp eq ptr %shared, null
  %draws = select i1 %is_alone, ptr %own, ptr %shared
  ret ptr %draws
}

define ptr @unspool_call_number(ptr %context, ptr %heap, ptr %result) #0 {
  %number.at = getelementptr %Context, ptr %context, i32 0, i32 21
  %number = load i64, ptr %number.at
  store i64 %number, ptr %result
  ret ptr null
}

define ptr @unspool_entropy(ptr %context, ptr %heap, ptr %result) #0 {
entry:
  %draws = call ptr @draws_of(ptr %context)
  %has_seed.at = getelementptr %Draws, ptr %draws, i32 0, i32 1
  %has_seed = load i64, ptr %has_seed.at
  %is_seeded = icmp ne i64 %has_seed, 0
  br i1 %is_seeded, label %seeded, label %ask
seeded:
  %seed.at = getelementptr %Draws, ptr %draws, i32 0, i32 2
  %seed = load i64, ptr %seed.at
  %number.at = getelementptr %Context, ptr %context, i32 0, i32 21
  %number = load i64, ptr %number.at
  ; A large odd step keeps the sequences of neighbouring seeds apart.
  %offset = mul i64 %number, 2685821657736338717
  %word = add i64 %seed, %offset
  store i64 %word, ptr %result
  ret ptr null
ask:
  %succeeded = call i1 @draw_entropy(ptr %result)
  %message = select i1 %succeeded, ptr null, ptr @no_entropy
  ret ptr %message
}

; Returns the main function's heap.
define ptr @unspool_begin(ptr %context) #0 {
entry:
  %draws = call ptr @draws_of(ptr %context)
  %number = atomicrmw add ptr %draws, i64 1 monotonic
  %number.at = getelementptr %Context, ptr %context, i32 0, i32 21
  store i64 %number, ptr %number.at
  %due.at = getelementptr %Context, ptr %context, i32 0, i32 7
  store i64 0, ptr %due.at
  %affinity.at = getelementptr %Context, ptr %context, i32 0, i32 13
  store i64 0, ptr %affinity.at
  %laps.at = getelementptr %Context, ptr %context, i32 0, i32 8
  %laps = load ptr, ptr %laps.at
  %profiling = icmp ne ptr %laps, null
  br i1 %profiling, label %start_clock, label %done
start_clock:
  %now = call i64 @nanoseconds()
  %last.at = getelementptr %Context, ptr %context, i32 0, i32 9
  store i64 %now, ptr %last.at
  br label %done
done:
  %heap = getelementptr %Context, ptr %context, i32 0, i32 11
  ret ptr %heap
}

; Frees what the call left behind, but for the outputs of a success. Returns the status.
define i32 @unspool_end(ptr %context, ptr %message) #0 {
entry:
  %heap = getelementptr %Context, ptr %context, i32 0, i32 11
  %error.at = getelementptr %Context, ptr %context, i32 0, i32 3
  %succeeded = icmp eq ptr %message, null
  call void @release_all(ptr %heap, i1 %succeeded)
  %recycled = getelementptr %Context, ptr %context, i32 0, i32 17
  call void @free_list(ptr %recycled)
  call void @drop_passing_arena(ptr %context)
  br i1 %succeeded, label %success, label %failure
success:
  store ptr null, ptr %error.at
  ret i32 0
failure:
  %text = getelementptr i8, ptr %message, i64 1
  store ptr %text, ptr %error.at
  %byte = load i8, ptr %message
  %status = zext i8 %byte to i32
  ret i32 %status
}

; Called by the calling thread, between tasks and trips of loops. The hook is asked every 50 ms, since Python's has to take the GIL.
define ptr @unspool_poll(ptr %context) noinline #0 {
entry:
  %cancel.at = getelementptr %Context, ptr %context, i32 0, i32 2
  %cancel = load atomic i64, ptr %cancel.at monotonic, align 8
  %is_cancelled = icmp ne i64 %cancel, 0
  br i1 %is_cancelled, label %stop, label %find_hook
find_hook:
  %hook.at = getelementptr %Context, ptr %context, i32 0, i32 6
  %hook = load ptr, ptr %hook.at
  %has_hook = icmp ne ptr %hook, null
  br i1 %has_hook, label %read_clock, label %go_on
read_clock:
  %due.at = getelementptr %Context, ptr %context, i32 0, i32 7
  %due = load i64, ptr %due.at
  %now = call i64 @nanoseconds()
  %is_due = icmp sge i64 %now, %due
  br i1 %is_due, label %set_alarm, label %go_on
set_alarm:
  %next = add i64 %now, 50000000
  store i64 %next, ptr %due.at
  %is_first = icmp eq i64 %due, 0
  br i1 %is_first, label %go_on, label %ask
ask:
  %answer = call i32 %hook()
  %refuses = icmp ne i32 %answer, 0
  br i1 %refuses, label %stop, label %go_on
stop:
  ret ptr @cancelled
go_on:
  ret ptr null
}

; Runs a kept op. Returns 0, the function's own code of failure, or the least i32 if there is no function.
define i32 @unspool_external(ptr %context, ptr %call, ptr %linked) #0 {
entry:
  %given.at = getelementptr %Context, ptr %context, i32 0, i32 15
  %given = load ptr, ptr %given.at
  %is_given = icmp ne ptr %given, null
  %function = select i1 %is_given, ptr %given, ptr %linked
  %exists = icmp ne ptr %function, null
  br i1 %exists, label %run, label %missing
run:
  %status = call i32 %function(ptr %call)
  ret i32 %status
missing:
  ret i32 -2147483648
}

define void @unspool_count(ptr %context, i64 %operations, i64 %accessed) #0 {
entry:
  %either = or i64 %operations, %accessed
  %any = icmp ne i64 %either, 0
  br i1 %any, label %add, label %done
add:
  %operations.at = getelementptr %Context, ptr %context, i32 0, i32 10
  %accessed.at = getelementptr %Context, ptr %context, i32 0, i32 18
  atomicrmw add ptr %operations.at, i64 %operations monotonic
  atomicrmw add ptr %accessed.at, i64 %accessed monotonic
  br label %done
done:
  ret void
}

; Charges `site` with the time and the arithmetic since the last lap, and with the bytes of its buffers.
; If its loads and stores come to less, as those of a gather from a table do, only they count.
define void @unspool_lap(ptr %context, i64 %site, i64 %buffers) #0 {
  %accessed.at = getelementptr %Context, ptr %context, i32 0, i32 18
  %accessed = atomicrmw xchg ptr %accessed.at, i64 0 monotonic
  %bytes = call i64 @llvm.umin(i64 %buffers, i64 %accessed)
  %laps.at = getelementptr %Context, ptr %context, i32 0, i32 8
  %last.at = getelementptr %Context, ptr %context, i32 0, i32 9
  %operations.at = getelementptr %Context, ptr %context, i32 0, i32 10
  %now = call i64 @nanoseconds()
  %last = atomicrmw xchg ptr %last.at, i64 %now monotonic
  %elapsed = sub i64 %now, %last
  %operations = atomicrmw xchg ptr %operations.at, i64 0 monotonic
  %laps = load ptr, ptr %laps.at
  %time.total = getelementptr %Lap, ptr %laps, i64 %site, i32 0
  %operations.total = getelementptr %Lap, ptr %laps, i64 %site, i32 1
  %bytes.total = getelementptr %Lap, ptr %laps, i64 %site, i32 2
  atomicrmw add ptr %time.total, i64 %elapsed monotonic
  atomicrmw add ptr %operations.total, i64 %operations monotonic
  atomicrmw add ptr %bytes.total, i64 %bytes monotonic
  ret void
}

; math.ipowi, by squaring. A negative exponent gives the truncated reciprocal, and 0 for a base of 0.
define i64 @unspool_power(i64 %base, i64 %exponent) #0 {
entry:
  %is_negative = icmp slt i64 %exponent, 0
  %magnitude = call i64 @llvm.abs(i64 %base, i1 false)
  %is_not_unit = icmp ne i64 %magnitude, 1
  %vanishes = and i1 %is_negative, %is_not_unit
  br i1 %vanishes, label %zero, label %square
square:
  %product = phi i64 [1, %entry], [%product.next, %square]
  %factor = phi i64 [%base, %entry], [%factor.next, %square]
  %bits = phi i64 [%exponent, %entry], [%bits.next, %square]
  %is_odd = trunc i64 %bits to i1
  %multiplier = select i1 %is_odd, i64 %factor, i64 1
  %product.next = mul i64 %product, %multiplier
  %factor.next = mul i64 %factor, %factor
  %bits.next = lshr i64 %bits, 1
  %more = icmp ne i64 %bits.next, 0
  br i1 %more, label %square, label %done
done:
  ret i64 %product.next
zero:
  ret i64 0
}
