; What the runtime asks of Linux. windows.ll defines the same functions, and the comments here say what they are for.

@quota_path = private constant [23 x i8] c"/sys/fs/cgroup/cpu.max\00"
@quota_mode = private constant [3 x i8] c"re\00"
@quota_format = private constant [8 x i8] c"%ld %ld\00"

declare i32 @clock_gettime(i32, ptr)
declare i32 @getentropy(ptr, i64)
declare i32 @madvise(ptr, i64, i32)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(i64)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_signal(ptr)
declare i32 @pthread_once(ptr, ptr)
declare i32 @pthread_atfork(ptr, ptr, ptr)
declare i32 @sched_yield()
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @sched_setaffinity(i32, i64, ptr)
declare ptr @fopen(ptr, ptr)
declare i32 @fscanf(ptr, ptr, ...)
declare i32 @fclose(ptr)

; A clock that never goes back.
define internal i64 @nanoseconds() #0 {
  %time = alloca { i64, i64 }
  call i32 @clock_gettime(i32 1, ptr %time)  ; CLOCK_MONOTONIC
  %seconds = load i64, ptr %time
  %fraction.at = getelementptr i64, ptr %time, i64 1
  %fraction = load i64, ptr %fraction.at
  %whole = mul i64 %seconds, 1000000000
  %sum = add i64 %whole, %fraction
  ret i64 %sum
}

; Stores 64 random bits. Returns whether the system had any.
define internal i1 @draw_entropy(ptr %word) #0 {
  %status = call i32 @getentropy(ptr %word, i64 8)
  %succeeded = icmp eq i32 %status, 0
  ret i1 %succeeded
}

; Kernels stride through more than the TLB covers, and a new output faults on every page.
define internal void @prefer_huge_pages(ptr %block, i64 %bytes) #0 {
entry:
  %is_large = icmp uge i64 %bytes, u0x400000
  br i1 %is_large, label %advise, label %done
advise:
  %beyond = getelementptr i8, ptr %block, i64 4095
  %start = call ptr @llvm.ptrmask(ptr %beyond, i64 -4096)
  %length = sub i64 %bytes, 8192
  call i32 @madvise(ptr %start, i64 %length, i32 14)  ; MADV_HUGEPAGE
  br label %done
done:
  ret void
}

; Runs `function(argument)` on a thread that nobody waits for. Returns whether it has started.
define internal i1 @start_thread(ptr %function, ptr %argument) #0 {
entry:
  %thread = alloca i64
  %error = call i32 @pthread_create(ptr %thread, ptr null, ptr %function, ptr %argument)
  %started = icmp eq i32 %error, 0
  br i1 %started, label %detach, label %done
detach:
  %handle = load i64, ptr %thread
  call i32 @pthread_detach(i64 %handle)
  br label %done
done:
  ret i1 %started
}

; Lets another thread have this processor, if one is waiting for it.
define internal void @yield_processor() #0 {
  call i32 @sched_yield()
  ret void
}

; A mutex and a condition variable each have 64 bytes of room.
define internal void @prepare_waiting(ptr %mutex, ptr %condition) #0 {
  call i32 @pthread_mutex_init(ptr %mutex, ptr null)
  call i32 @pthread_cond_init(ptr %condition, ptr null)
  ret void
}

define internal void @lock(ptr %mutex) #0 {
  call i32 @pthread_mutex_lock(ptr %mutex)
  ret void
}

define internal void @unlock(ptr %mutex) #0 {
  call i32 @pthread_mutex_unlock(ptr %mutex)
  ret void
}

; Gives up the mutex while it waits. It may return without a notification.
define internal void @await_notification(ptr %condition, ptr %mutex) #0 {
  call i32 @pthread_cond_wait(ptr %condition, ptr %mutex)
  ret void
}

define internal void @notify(ptr %condition) #0 {
  call i32 @pthread_cond_signal(ptr %condition)
  ret void
}

; The processors that this thread may run on. A mask has 1,024 bits, as the C library's cpu_set_t does.
define internal void @get_affinity(ptr %mask) #0 {
  call i32 @sched_getaffinity(i32 0, i64 128, ptr %mask)
  ret void
}

define internal void @set_affinity(ptr %mask) #0 {
  call i32 @sched_setaffinity(i32 0, i64 128, ptr %mask)
  ret void
}

; The rest is for library.ll.

; Calls `function`, unless that has been done with this word, which starts as zero. Other threads wait for it meanwhile.
define internal void @call_once(ptr %word, ptr %function) #0 {
  call i32 @pthread_once(ptr %word, ptr %function)
  ret void
}

; Keeps the pool valid, whatever the program does. Here it may fork. The linker's `-z nodelete` deals with dlclose.
define internal void @protect_pool() #0 {
  call i32 @pthread_atfork(ptr null, ptr null, ptr @unspool_forget_workers)
  ret void
}

; What the affinity mask and the container's quota allow.
define internal i64 @available_processors() #0 {
  %mask.at = alloca <16 x i64>
  store <16 x i64> splat (i64 -1), ptr %mask.at
  call void @get_affinity(ptr %mask.at)
  %mask = load <16 x i64>, ptr %mask.at
  %counts = call <16 x i64> @llvm.ctpop(<16 x i64> %mask)
  %allowed = call i64 @llvm.vector.reduce.add(<16 x i64> %counts)
  %result = call i64 @within_quota(i64 %allowed)
  ret i64 %result
}

; How many processors' worth of time the container allows, or else `most`.
define internal i64 @within_quota(i64 %most) #0 {
entry:
  %quota.at = alloca i64
  %period.at = alloca i64
  %file = call ptr @fopen(ptr @quota_path, ptr @quota_mode)
  %is_missing = icmp eq ptr %file, null
  br i1 %is_missing, label %unlimited, label %read
read:
  %fields = call i32 (ptr, ptr, ...) @fscanf(ptr %file, ptr @quota_format, ptr %quota.at, ptr %period.at)
  call i32 @fclose(ptr %file)
  %is_limited = icmp eq i32 %fields, 2
  br i1 %is_limited, label %limited, label %unlimited
limited:
  %quota = load i64, ptr %quota.at
  %period = load i64, ptr %period.at
  %less = sub i64 %quota, 1
  %whole = udiv i64 %less, %period
  %rounded_up = add i64 %whole, 1
  %least = call i64 @llvm.umin(i64 %rounded_up, i64 %most)
  ret i64 %least
unlimited:
  ret i64 %most
}
