; What an x86-64 processor and its operating system support, as words of bits. `dispatch.py` names the bits.

; LLVM has no intrinsic for cpuid, and llvmlite assembles only for the host, so these are the instructions themselves:
;   push rbx;  mov r8, rdx;  mov eax, edi;  mov ecx, esi;  cpuid
;   mov [r8], eax;  mov [r8 + 4], ebx;  mov [r8 + 8], ecx;  mov [r8 + 12], edx;  pop rbx;  ret
; It is weak, so that LLVM concludes nothing from the body that follows them.
define weak hidden void @unspool_cpuid(i32 %leaf, i32 %subleaf, ptr %registers) naked noinline nounwind
    prologue [27 x i8] c"\53\49\89\D0\89\F8\89\F1\0F\A2\41\89\00\41\89\58\04\41\89\48\08\41\89\50\0C\5B\C3" {
  unreachable
}

; Register `which` (eax, ebx, ecx, edx) of a leaf, or 0 if the processor has no such leaf.
define internal i64 @cpuid(i32 %leaf, i32 %subleaf, i64 %which) #0 {
  %registers = alloca [4 x i32]
  %first_of_range = and i32 %leaf, -2147483648
  call void @unspool_cpuid(i32 %first_of_range, i32 0, ptr %registers)
  %last_of_range = load i32, ptr %registers
  call void @unspool_cpuid(i32 %leaf, i32 %subleaf, ptr %registers)
  %register.at = getelementptr i32, ptr %registers, i64 %which
  %register = load i32, ptr %register.at
  %exists = icmp ule i32 %leaf, %last_of_range
  %bits = select i1 %exists, i32 %register, i32 0
  %word = zext i32 %bits to i64
  ret i64 %word
}

; XCR0: the registers that the operating system saves. Asking is an illegal instruction without OSXSAVE.
define internal i64 @saved_registers() noinline nounwind "target-features"="+xsave" {
entry:
  %features = call i64 @cpuid(i32 1, i32 0, i64 2)
  %osxsave = and i64 %features, 134217728
  %may_ask = icmp ne i64 %osxsave, 0
  br i1 %may_ask, label %ask, label %none
ask:
  %saved = call i64 @llvm.x86.xgetbv(i32 0)
  ret i64 %saved
none:
  ret i64 0
}
