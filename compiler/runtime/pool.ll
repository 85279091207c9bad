; The thread pool.
;
; A parallel region is a job on its caller's stack, with a seat for each thread. A seat owns a contiguous range of
; tasks, so a thread meets the same data in one kernel after another; when its range is empty it helps with the others.
; The caller takes seat 0 and offers the rest to idle workers, through their mailboxes. At the end it withdraws the
; offers that nobody took, so it waits only for tasks that are running. Concurrent calls share the workers.
;
; A mailbox holds 0 (idle), a seat's address (offered), or that address plus 1 (taken).

%Job = type {
  ptr,        ; 0 `ptr task(context, heap, captures, number)`, which returns null or a message
  ptr,        ; 1 the context
  ptr,        ; 2 the captures
  ptr,        ; 3 the first message
  i64         ; 4 how many seats there are
}

%Seat = type {
  i64,        ; 0 the next task
  i64,        ; 1 the end of the range
  ptr,        ; 2 the job
  i64,        ; 3 its own number
  ptr,        ; 4 the worker that it was offered to, or null
  [3 x i64]   ; to fill a cache line
}

%Worker = type {
  i64,        ; 0 the mailbox
  i64,        ; 1 whether it needs waking
  [6 x i64],
  %Heap,      ; 3
  [6 x i64],  ; 4 the first is the digest of the affinity mask that it has taken
  [8 x i64],  ; 5 room for a mutex
  [8 x i64]   ; 6 room for a condition variable
}

%Pool = type {
  i64,        ; 0 how many workers have been started
  i64,        ; 1 whether some thread is starting one
  [6 x i64],
  [255 x %Worker]
}

; Models that are linked into one program share this. The number changes whenever the layout or the protocol does.
$unspool_pool_2 = comdat any
@unspool_pool_2 = weak global %Pool zeroinitializer, comdat, align 64

; Runs the tasks of `own`, and then what is left of the other seats'.
define internal void @work(ptr %own, ptr %heap) noinline #0 {
entry:
  %job.at = getelementptr %Seat, ptr %own, i32 0, i32 2
  %number.at = getelementptr %Seat, ptr %own, i32 0, i32 3
  %job = load ptr, ptr %job.at
  %number = load i64, ptr %number.at
  %context.at = getelementptr %Job, ptr %job, i32 0, i32 1
  %captures.at = getelementptr %Job, ptr %job, i32 0, i32 2
  %message.at = getelementptr %Job, ptr %job, i32 0, i32 3
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 4
  %function = load ptr, ptr %job
  %context = load ptr, ptr %context.at
  %captures = load ptr, ptr %captures.at
  %seats = load i64, ptr %seats.at
  %is_caller = icmp eq i64 %number, 0
  br label %visit
visit:
  %visited = phi i64 [0, %entry], [%visited.next, %move_on]
  %unwrapped = add i64 %number, %visited
  %wraps = icmp uge i64 %unwrapped, %seats
  %back = select i1 %wraps, i64 %seats, i64 0
  %distance = sub i64 %visited, %back
  %seat = getelementptr %Seat, ptr %own, i64 %distance
  %end.at = getelementptr %Seat, ptr %seat, i32 0, i32 1
  %end = load i64, ptr %end.at
  br label %peek
peek:
  %next = load atomic i64, ptr %seat monotonic, align 8
  %has_more = icmp slt i64 %next, %end
  br i1 %has_more, label %check, label %move_on
check:
  %earlier = load atomic ptr, ptr %message.at monotonic, align 8
  %has_failed = icmp ne ptr %earlier, null
  br i1 %has_failed, label %done, label %choose
choose:
  br i1 %is_caller, label %poll, label %claim
poll:
  %interruption = call ptr @unspool_poll(ptr %context)
  %is_interrupted = icmp ne ptr %interruption, null
  br i1 %is_interrupted, label %report, label %claim
claim:
  %task = atomicrmw add ptr %seat, i64 1 monotonic
  %is_ours = icmp slt i64 %task, %end
  br i1 %is_ours, label %run, label %move_on
run:
  %message = call ptr %function(ptr %context, ptr %heap, ptr %captures, i64 %task)
  call void @release_all(ptr %heap, i1 false)
  %failed = icmp ne ptr %message, null
  br i1 %failed, label %report, label %peek
report:
  %cause = phi ptr [%interruption, %poll], [%message, %run]
  cmpxchg ptr %message.at, ptr null, ptr %cause monotonic monotonic
  ret void
move_on:
  %visited.next = add i64 %visited, 1
  %is_done = icmp eq i64 %visited.next, %seats
  br i1 %is_done, label %done, label %visit
done:
  ret void
}

; Spins for a few microseconds at most. Returns whether `word` stopped being `value`.
define internal i1 @changes_soon(ptr %word, i64 %value) #0 {
entry:
  br label %look
look:
  %spins = phi i64 [0, %entry], [%spins.next, %wait]
  %seen = load atomic i64, ptr %word acquire, align 8
  %changed = icmp ne i64 %seen, %value
  br i1 %changed, label %done, label %wait
wait:
  call void @relax()
  %spins.next = add i64 %spins, 1
  %is_patient = icmp ult i64 %spins.next, 256
  br i1 %is_patient, label %look, label %done
done:
  ret i1 %changed
}

; Returns on any signal, even if the offer is gone by then: the next one is likely to follow soon.
define internal void @sleep_until_woken(ptr %worker) #0 {
entry:
  %asleep = getelementptr %Worker, ptr %worker, i32 0, i32 1
  %mutex = getelementptr %Worker, ptr %worker, i32 0, i32 5
  %condition = getelementptr %Worker, ptr %worker, i32 0, i32 6
  call void @lock(ptr %mutex)
  store atomic i64 1, ptr %asleep seq_cst, align 8
  %offer = load atomic i64, ptr %worker seq_cst, align 8
  %is_idle = icmp eq i64 %offer, 0
  br i1 %is_idle, label %wait, label %done
wait:
  call void @await_notification(ptr %condition, ptr %mutex)
  br label %done
done:
  store atomic i64 0, ptr %asleep seq_cst, align 8
  call void @unlock(ptr %mutex)
  ret void
}

define internal void @wake(ptr %worker) #0 {
entry:
  %asleep = getelementptr %Worker, ptr %worker, i32 0, i32 1
  %state = load atomic i64, ptr %asleep seq_cst, align 8
  %is_asleep = icmp ne i64 %state, 0
  br i1 %is_asleep, label %signal, label %done
signal:
  %mutex = getelementptr %Worker, ptr %worker, i32 0, i32 5
  %condition = getelementptr %Worker, ptr %worker, i32 0, i32 6
  call void @lock(ptr %mutex)
  store atomic i64 0, ptr %asleep seq_cst, align 8
  call void @unlock(ptr %mutex)
  call void @notify(ptr %condition)
  br label %done
done:
  ret void
}

; Reads the calling thread's affinity mask, once in a call.
define internal void @note_affinity(ptr %context) #0 {
entry:
  %digest.at = getelementptr %Context, ptr %context, i32 0, i32 13
  %mask.at = getelementptr %Context, ptr %context, i32 0, i32 14
  %known = load i64, ptr %digest.at
  %is_known = icmp ne i64 %known, 0
  br i1 %is_known, label %done, label %read
read:
  call void @get_affinity(ptr %mask.at)
  br label %mix
mix:
  %at = phi i64 [0, %read], [%at.next, %mix]
  %digest = phi i64 [0, %read], [%digest.next, %mix]
  %word.at = getelementptr i64, ptr %mask.at, i64 %at
  %word = load i64, ptr %word.at
  %sum = add i64 %digest, %word
  %product = mul i64 %sum, u0x9E3779B97F4A7C15
  %digest.next = call i64 @llvm.fshl(i64 %product, i64 %product, i64 29)
  %at.next = add i64 %at, 1
  %more = icmp ult i64 %at.next, 16
  br i1 %more, label %mix, label %store
store:
  %not_zero = or i64 %digest.next, 1
  store i64 %not_zero, ptr %digest.at
  br label %done
done:
  ret void
}

; A worker runs where its caller may, not where the thread that started it could.
define internal void @follow_affinity(ptr %worker, ptr %seat) #0 {
entry:
  %job.at = getelementptr %Seat, ptr %seat, i32 0, i32 2
  %job = load ptr, ptr %job.at
  %context.at = getelementptr %Job, ptr %job, i32 0, i32 1
  %context = load ptr, ptr %context.at
  %wanted.at = getelementptr %Context, ptr %context, i32 0, i32 13
  %own.at = getelementptr %Worker, ptr %worker, i32 0, i32 4
  %wanted = load i64, ptr %wanted.at
  %own = load i64, ptr %own.at
  %is_same = icmp eq i64 %wanted, %own
  br i1 %is_same, label %done, label %move
move:
  %mask.at = getelementptr %Context, ptr %context, i32 0, i32 14
  call void @set_affinity(ptr %mask.at)
  store i64 %wanted, ptr %own.at
  br label %done
done:
  ret void
}

; An idle worker spins for 50 us, then spins and yields until 1 ms has passed, and then sleeps.
define internal ptr @serve(ptr %worker) #0 {
entry:
  %heap = getelementptr %Worker, ptr %worker, i32 0, i32 3
  br label %idle
idle:
  %since = call i64 @nanoseconds()
  br label %spin
spin:
  %has_mail = call i1 @changes_soon(ptr %worker, i64 0)
  br i1 %has_mail, label %read, label %read_clock
read_clock:
  %now = call i64 @nanoseconds()
  %waited = sub i64 %now, %since
  %is_eager = icmp slt i64 %waited, 50000
  br i1 %is_eager, label %spin, label %tire
tire:
  %is_tired = icmp sgt i64 %waited, 1000000
  br i1 %is_tired, label %sleep, label %yield
yield:
  call void @yield_processor()
  br label %spin
sleep:
  call void @sleep_until_woken(ptr %worker)
  br label %idle
read:
  %offer = load atomic i64, ptr %worker monotonic, align 8
  %is_withdrawn = icmp eq i64 %offer, 0
  br i1 %is_withdrawn, label %idle, label %take
take:
  %taken = or i64 %offer, 1
  %exchange = cmpxchg ptr %worker, i64 %offer, i64 %taken acquire monotonic
  %is_ours = extractvalue { i64, i1 } %exchange, 1
  br i1 %is_ours, label %sit, label %idle
sit:
  %seat = inttoptr i64 %offer to ptr
  call void @follow_affinity(ptr %worker, ptr %seat)
  call void @work(ptr %seat, ptr %heap)
  store atomic i64 0, ptr %worker release, align 8
  br label %idle
}

; Starts workers until there are `wanted`, unless another thread is doing so or the system refuses. Returns how many exist.
define internal i64 @hire(i64 %wanted) #0 {
entry:
  %hiring = getelementptr %Pool, ptr @unspool_pool_2, i32 0, i32 1
  %seen = load atomic i64, ptr @unspool_pool_2 acquire, align 8
  %is_short = icmp ult i64 %seen, %wanted
  br i1 %is_short, label %lock, label %done
lock:
  %was_hiring = atomicrmw xchg ptr %hiring, i64 1 acquire
  %is_ours = icmp eq i64 %was_hiring, 0
  br i1 %is_ours, label %count, label %done
count:
  %hired = load atomic i64, ptr @unspool_pool_2 monotonic, align 8
  %needs_more = icmp ult i64 %hired, %wanted
  br i1 %needs_more, label %start, label %unlock
start:
  %worker = getelementptr %Pool, ptr @unspool_pool_2, i32 0, i32 3, i64 %hired
  %mutex = getelementptr %Worker, ptr %worker, i32 0, i32 5
  %condition = getelementptr %Worker, ptr %worker, i32 0, i32 6
  call void @llvm.memset(ptr %worker, i8 0, i64 256, i1 false)
  call void @prepare_waiting(ptr %mutex, ptr %condition)
  %started = call i1 @start_thread(ptr @serve, ptr %worker)
  br i1 %started, label %publish, label %unlock
publish:
  %hired.next = add i64 %hired, 1
  store atomic i64 %hired.next, ptr @unspool_pool_2 release, align 8
  br label %count
unlock:
  store atomic i64 0, ptr %hiring release, align 8
  br label %done
done:
  %result = phi i64 [%seen, %entry], [%seen, %lock], [%hired, %unlock]
  ret i64 %result
}

; For the child of a fork, which has none of the workers.
define void @unspool_forget_workers() #0 {
  call void @llvm.memset(ptr @unspool_pool_2, i8 0, i64 16, i1 false)
  ret void
}

; Shares `count` tasks out evenly.
define internal void @lay_seats(ptr %job, ptr %first, i64 %seats, i64 %count) #0 {
entry:
  br label %lay
lay:
  %number = phi i64 [0, %entry], [%number.next, %lay]
  %start = phi i64 [0, %entry], [%end, %lay]
  %number.next = add i64 %number, 1
  %scaled = mul i64 %count, %number.next
  %end = udiv i64 %scaled, %seats
  %seat = getelementptr %Seat, ptr %first, i64 %number
  %end.at = getelementptr %Seat, ptr %seat, i32 0, i32 1
  %job.at = getelementptr %Seat, ptr %seat, i32 0, i32 2
  %number.at = getelementptr %Seat, ptr %seat, i32 0, i32 3
  store i64 %start, ptr %seat
  store i64 %end, ptr %end.at
  store ptr %job, ptr %job.at
  store i64 %number, ptr %number.at
  %more = icmp ult i64 %number.next, %seats
  br i1 %more, label %lay, label %done
done:
  ret void
}

; Offers the seats from 1 on to idle workers. Returns the number of the first seat that was not offered.
define internal i64 @offer_seats(ptr %first, i64 %seats, i64 %workers) #0 {
entry:
  br label %next
next:
  %candidate = phi i64 [0, %entry], [%candidate.next, %offer], [%candidate.next, %offered]
  %number = phi i64 [1, %entry], [%number, %offer], [%number.next, %offered]
  %has_worker = icmp ult i64 %candidate, %workers
  %has_seat = icmp ult i64 %number, %seats
  %has_both = and i1 %has_worker, %has_seat
  br i1 %has_both, label %offer, label %done
offer:
  %candidate.next = add i64 %candidate, 1
  %worker = getelementptr %Pool, ptr @unspool_pool_2, i32 0, i32 3, i64 %candidate
  %seat = getelementptr %Seat, ptr %first, i64 %number
  %worker.at = getelementptr %Seat, ptr %seat, i32 0, i32 4
  store ptr %worker, ptr %worker.at
  %address = ptrtoint ptr %seat to i64
  %exchange = cmpxchg ptr %worker, i64 0, i64 %address seq_cst monotonic
  %was_idle = extractvalue { i64, i1 } %exchange, 1
  br i1 %was_idle, label %offered, label %next
offered:
  call void @wake(ptr %worker)
  %number.next = add i64 %number, 1
  br label %next
done:
  ret i64 %number
}

; Withdraws each offer, or waits until its worker has left the seat.
define internal void @clear_seats(ptr %first, i64 %offered) #0 {
entry:
  br label %next
next:
  %previous = phi i64 [0, %entry], [%number, %wait]
  %number = add i64 %previous, 1
  %more = icmp ult i64 %number, %offered
  br i1 %more, label %withdraw, label %done
withdraw:
  %seat = getelementptr %Seat, ptr %first, i64 %number
  %worker.at = getelementptr %Seat, ptr %seat, i32 0, i32 4
  %worker = load ptr, ptr %worker.at
  %address = ptrtoint ptr %seat to i64
  %taken = or i64 %address, 1
  cmpxchg ptr %worker, i64 %address, i64 0 acquire acquire
  br label %wait
wait:
  %has_left = call i1 @changes_soon(ptr %worker, i64 %taken)
  br i1 %has_left, label %next, label %yield
yield:
  call void @yield_processor()
  br label %wait
done:
  ret void
}

define internal ptr @run_nested(ptr %context, ptr %heap, ptr %function, ptr %captures, i64 %count) #0 {
entry:
  br label %next
next:
  %task = phi i64 [0, %entry], [%task.next, %run]
  %more = icmp slt i64 %task, %count
  br i1 %more, label %run, label %done
run:
  %message = call ptr %function(ptr %context, ptr %heap, ptr %captures, i64 %task)
  %task.next = add i64 %task, 1
  %failed = icmp ne ptr %message, null
  br i1 %failed, label %done, label %next
done:
  %result = phi ptr [null, %next], [%message, %run]
  ret ptr %result
}

; What each thread of a %Team runs. The caller is number 0. A seat that stays empty is served by the others.
define internal void @take_own_seat(ptr %first) #0 {
entry:
  %job.at = getelementptr %Seat, ptr %first, i32 0, i32 2
  %job = load ptr, ptr %job.at
  %context.at = getelementptr %Job, ptr %job, i32 0, i32 1
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 4
  %context = load ptr, ptr %context.at
  %seats = load i64, ptr %seats.at
  %team.at = getelementptr %Context, ptr %context, i32 0, i32 16
  %team = load ptr, ptr %team.at
  %ask.at = getelementptr %Team, ptr %team, i32 0, i32 1
  %ask = load ptr, ptr %ask.at
  %answer = call i32 %ask()
  %number = zext i32 %answer to i64
  %has_seat = icmp ult i64 %number, %seats
  br i1 %has_seat, label %sit, label %done
sit:
  %seat = getelementptr %Seat, ptr %first, i64 %number
  %heap = getelementptr %Team, ptr %team, i32 0, i32 2, i64 %number
  call void @work(ptr %seat, ptr %heap)
  br label %done
done:
  ret void
}

; Runs the tasks 0 to `count` - 1. Inside a task, which is known by its heap, they run one after another.
define ptr @unspool_parallel(ptr %context, ptr %heap, ptr %function, ptr %captures, i64 %count) noinline #0 {
entry:
  %job = alloca %Job, align 64
  %first = alloca [256 x %Seat], align 64
  %main_heap = getelementptr %Context, ptr %context, i32 0, i32 11
  %is_nested = icmp ne ptr %heap, %main_heap
  br i1 %is_nested, label %nested, label %share
nested:
  %nested_message = call ptr @run_nested(ptr %context, ptr %heap, ptr %function, ptr %captures, i64 %count)
  ret ptr %nested_message
share:
  %threads.at = getelementptr %Context, ptr %context, i32 0, i32 1
  %threads = load i64, ptr %threads.at
  %useful = call i64 @llvm.smin(i64 %threads, i64 %count)
  %possible = call i64 @llvm.smin(i64 %useful, i64 256)
  %seats = call i64 @llvm.smax(i64 %possible, i64 1)
  %context.at = getelementptr %Job, ptr %job, i32 0, i32 1
  %captures.at = getelementptr %Job, ptr %job, i32 0, i32 2
  %message.at = getelementptr %Job, ptr %job, i32 0, i32 3
  %seats.at = getelementptr %Job, ptr %job, i32 0, i32 4
  store ptr %function, ptr %job
  store ptr %context, ptr %context.at
  store ptr %captures, ptr %captures.at
  store ptr null, ptr %message.at
  store i64 %seats, ptr %seats.at
  call void @lay_seats(ptr %job, ptr %first, i64 %seats, i64 %count)
  %helpers = sub i64 %seats, 1
  %has_helpers = icmp ne i64 %helpers, 0
  br i1 %has_helpers, label %choose, label %run
choose:
  %team.at = getelementptr %Context, ptr %context, i32 0, i32 16
  %team = load ptr, ptr %team.at
  %has_team = icmp ne ptr %team, null
  br i1 %has_team, label %borrow, label %note
borrow:
  ; All its threads are asked for, since OpenMP ends those that a smaller team leaves out.
  %start = load ptr, ptr %team
  %members = trunc i64 %threads to i32
  call void %start(ptr @take_own_seat, ptr %first, i32 %members, i32 0)
  %team_message = load ptr, ptr %message.at
  ret ptr %team_message
note:
  call void @note_affinity(ptr %context)
  br label %run
run:
  %workers = call i64 @hire(i64 %helpers)
  %offered = call i64 @offer_seats(ptr %first, i64 %seats, i64 %workers)
  %task_heap = getelementptr %Context, ptr %context, i32 0, i32 12
  call void @work(ptr %first, ptr %task_heap)
  call void @clear_seats(ptr %first, i64 %offered)
  %message = load ptr, ptr %message.at
  ret ptr %message
}
