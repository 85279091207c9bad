; What the runtime asks of x86-64 Windows. linux.ll says what each function is for.
; All of it is in kernel32 and the C library, which every linker adds by itself.

declare i32 @QueryPerformanceCounter(ptr)
declare i32 @QueryPerformanceFrequency(ptr)
declare i32 @rand_s(ptr)
declare ptr @CreateThread(ptr, i64, ptr, ptr, i32, ptr)
declare i32 @CloseHandle(ptr)
declare i32 @SwitchToThread()
declare void @InitializeSRWLock(ptr)
declare void @AcquireSRWLockExclusive(ptr)
declare void @ReleaseSRWLockExclusive(ptr)
declare void @InitializeConditionVariable(ptr)
declare i32 @SleepConditionVariableSRW(ptr, ptr, i32, i32)
declare void @WakeConditionVariable(ptr)
declare i32 @InitOnceExecuteOnce(ptr, ptr, ptr, ptr)
declare i32 @GetModuleHandleExW(i32, ptr, ptr)
declare ptr @GetCurrentProcess()
declare i32 @GetProcessAffinityMask(ptr, ptr, ptr)
declare i32 @GetActiveProcessorCount(i16)

; A stack grows only when the page next to it is touched, so a function with a larger frame calls this first, with the
; size in rax. Microsoft's compiler and MinGW each have such a function under a name of their own; with this one, an
; object links with both. It must leave every register as it was, so it is code in front of an empty body:
;
;         push rax;  push rcx;  mov rcx, rsp
;   next: sub rcx, 4096;  test [rcx], al;  sub rax, 4096;  ja next
;         pop rcx;  pop rax;  ret
$unspool_probe_stack = comdat any
define weak void @unspool_probe_stack() naked noinline nounwind comdat
    prologue [25 x i8] c"\50\51\48\89\E1\48\81\E9\00\10\00\00\84\01\48\2D\00\10\00\00\77\EF\59\58\C3" {
  unreachable
}

; Whole seconds go apart, since the ticks times 10^9 would overflow within an hour.
define internal i64 @nanoseconds() #0 {
  %ticks.at = alloca i64
  %rate.at = alloca i64
  call i32 @QueryPerformanceCounter(ptr %ticks.at)
  call i32 @QueryPerformanceFrequency(ptr %rate.at)
  %ticks = load i64, ptr %ticks.at
  %rate = load i64, ptr %rate.at
  %seconds = udiv i64 %ticks, %rate
  %rest = urem i64 %ticks, %rate
  %whole = mul i64 %seconds, 1000000000
  %scaled = mul i64 %rest, 1000000000
  %fraction = udiv i64 %scaled, %rate
  %sum = add i64 %whole, %fraction
  ret i64 %sum
}

define internal i1 @draw_entropy(ptr %word) #0 {
  %upper_half = getelementptr i32, ptr %word, i64 1
  %first = call i32 @rand_s(ptr %word)
  %second = call i32 @rand_s(ptr %upper_half)
  %errors = or i32 %first, %second
  %succeeded = icmp eq i32 %errors, 0
  ret i1 %succeeded
}

; Large pages take a privilege that users do not have.
define internal void @prefer_huge_pages(ptr %block, i64 %bytes) #0 {
  ret void
}

; The stack may grow to 8 MB, as on Linux. Otherwise it would have the program's own limit, which is often 1 MB.
define internal i1 @start_thread(ptr %function, ptr %argument) #0 {
entry:
  ; The flag is STACK_SIZE_PARAM_IS_A_RESERVATION.
  %handle = call ptr @CreateThread(ptr null, i64 u0x800000, ptr %function, ptr %argument, i32 u0x10000, ptr null)
  %started = icmp ne ptr %handle, null
  br i1 %started, label %detach, label %done
detach:
  call i32 @CloseHandle(ptr %handle)
  br label %done
done:
  ret i1 %started
}

define internal void @yield_processor() #0 {
  call i32 @SwitchToThread()
  ret void
}

define internal void @prepare_waiting(ptr %mutex, ptr %condition) #0 {
  call void @InitializeSRWLock(ptr %mutex)
  call void @InitializeConditionVariable(ptr %condition)
  ret void
}

define internal void @lock(ptr %mutex) #0 {
  call void @AcquireSRWLockExclusive(ptr %mutex)
  ret void
}

define internal void @unlock(ptr %mutex) #0 {
  call void @ReleaseSRWLockExclusive(ptr %mutex)
  ret void
}

define internal void @await_notification(ptr %condition, ptr %mutex) #0 {
  call i32 @SleepConditionVariableSRW(ptr %condition, ptr %mutex, i32 -1, i32 0)  ; INFINITE
  ret void
}

define internal void @notify(ptr %condition) #0 {
  call void @WakeConditionVariable(ptr %condition)
  ret void
}

; A thread has the mask of its process, not that of the thread that started it, so workers have nothing to follow.
define internal void @get_affinity(ptr %mask) #0 {
  ret void
}

define internal void @set_affinity(ptr %mask) #0 {
  ret void
}

; The rest is for library.ll.

define internal i32 @call_and_succeed(ptr %word, ptr %function, ptr %unused) #0 {
  call void %function()
  ret i32 1
}

define internal void @call_once(ptr %word, ptr %function) #0 {
  call i32 @InitOnceExecuteOnce(ptr %word, ptr @call_and_succeed, ptr %function, ptr null)
  ret void
}

; Here the program may call FreeLibrary, while the workers still run the DLL's code.
define internal void @protect_pool() #0 {
  %module = alloca ptr
  ; The flags are GET_MODULE_HANDLE_EX_FLAG_PIN and GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS.
  call i32 @GetModuleHandleExW(i32 5, ptr @unspool_pool_2, ptr %module)
  ret void
}

; The mask is empty if the process has threads in several groups of 64 processors.
define internal i64 @available_processors() #0 {
  %allowed.at = alloca i64
  %present.at = alloca i64
  store i64 0, ptr %allowed.at
  %process = call ptr @GetCurrentProcess()
  call i32 @GetProcessAffinityMask(ptr %process, ptr %allowed.at, ptr %present.at)
  %allowed = load i64, ptr %allowed.at
  %in_mask = call i64 @llvm.ctpop(i64 %allowed)
  %narrow_total = call i32 @GetActiveProcessorCount(i16 -1)  ; ALL_PROCESSOR_GROUPS
  %total = zext i32 %narrow_total to i64
  %is_empty = icmp eq i64 %allowed, 0
  %count = select i1 %is_empty, i64 %total, i64 %in_mask
  ret i64 %count
}

; For what Python's function of a kept op hands to a DLL, which frees it with the C library that its linker chose.
$unspool_malloc = comdat any
define weak ptr @unspool_malloc(i64 %bytes) #0 comdat {
  %block = call ptr @malloc(i64 %bytes)
  ret ptr %block
}
