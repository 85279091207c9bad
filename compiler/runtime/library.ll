; The C interface of a model that is compiled ahead of time. `MODEL_` becomes the model's own prefix.
; This part runs on every processor of its architecture. The model itself is here once for each that it is tuned for.

%Build = type {
  ptr,    ; 0 `ptr lacking()`: the message about a feature that it needs and the processor lacks, or null
  ptr,    ; 1 its table of constants
  ptr     ; 2 its entry point
}

@no_error = private constant [1 x i8] zeroinitializer
@first_use = internal global i64 0
@chosen = internal global ptr null
@lack = internal global ptr null  ; If no build can run: why the last cannot, which asks the least.

declare ptr @calloc(i64, i64)

define internal void @choose_build() #0 {
entry:
  %count = load i64, ptr @build_count
  br label %try
try:
  %position = phi i64 [0, %entry], [%next, %try]
  %build = getelementptr %Build, ptr @builds, i64 %position
  %lacking = load ptr, ptr %build
  %lack = call ptr %lacking()
  %next = add i64 %position, 1
  %cannot_run = icmp ne ptr %lack, null
  %has_more = icmp ult i64 %next, %count
  %goes_on = and i1 %cannot_run, %has_more
  br i1 %goes_on, label %try, label %done
done:
  store ptr %build, ptr @chosen
  store ptr %lack, ptr @lack
  ret void
}

define internal void @set_up() #0 {
  call void @choose_build()
  call void @protect_pool()
  ret void
}

define internal i32 @unspool_entry(ptr %context, ptr %inputs, ptr %outputs) #0 {
entry:
  %lack = load ptr, ptr @lack
  %can_run = icmp eq ptr %lack, null
  br i1 %can_run, label %run, label %refuse
run:
  %build = load ptr, ptr @chosen
  %constants.at = getelementptr %Build, ptr %build, i32 0, i32 1
  %constants = load ptr, ptr %constants.at
  store ptr %constants, ptr %context
  %function.at = getelementptr %Build, ptr %build, i32 0, i32 2
  %function = load ptr, ptr %function.at
  %status = call i32 %function(ptr %context, ptr %inputs, ptr %outputs)
  ret i32 %status
refuse:
  %refusal = call i32 @unspool_end(ptr %context, ptr %lack)
  ret i32 %refusal
}

define internal void @initialise() #0 {
  call void @call_once(ptr @first_use, ptr @set_up)
  ret void
}

; After a context comes its state: for each buffer that the model changes, a block, or null for its first value.
define internal ptr @state_of(ptr %context) #0 {
  %state = getelementptr %Context, ptr %context, i64 1
  ret ptr %state
}

define ptr @MODEL_create(i32 %threads) #0 {
entry:
  call void @initialise()
  %buffers = load i64, ptr @state_count
  %state = call ptr @state_of(ptr null)
  %end = getelementptr ptr, ptr %state, i64 %buffers
  %size = ptrtoint ptr %end to i64
  %context = call ptr @calloc(i64 1, i64 %size)
  %is_null = icmp eq ptr %context, null
  br i1 %is_null, label %done, label %fill
fill:
  %asked = sext i32 %threads to i64
  %available = call i64 @available_processors()
  %is_default = icmp slt i64 %asked, 1
  %count = select i1 %is_default, i64 %available, i64 %asked
  %threads.at = getelementptr %Context, ptr %context, i32 0, i32 1
  store i64 %count, ptr %threads.at
  br label %done
done:
  ret ptr %context
}

define void @MODEL_destroy(ptr %context) #0 {
entry:
  %is_null = icmp eq ptr %context, null
  br i1 %is_null, label %done, label %free
free:
  call void @reset(ptr %context)
  call void @unspool_clear(ptr %context)
  call void @free(ptr %context)
  br label %done
done:
  ret void
}

define internal i32 @run(ptr %context, ptr %inputs, ptr %outputs) #0 {
entry:
  %cancel.at = getelementptr %Context, ptr %context, i32 0, i32 2
  store atomic i64 0, ptr %cancel.at monotonic, align 8
  %complaint = call ptr @check_inputs(ptr %context, ptr null, ptr %inputs)
  %is_valid = icmp eq ptr %complaint, null
  br i1 %is_valid, label %run, label %refuse
run:
  %status = call i32 @unspool_entry(ptr %context, ptr %inputs, ptr %outputs)
  %succeeded = icmp eq i32 %status, 0
  br i1 %succeeded, label %done, label %failed
refuse:
  %refusal = call i32 @unspool_end(ptr %context, ptr %complaint)
  br label %failed
failed:
  %failure = phi i32 [%status, %run], [%refusal, %refuse]
  call void @clear_outputs(ptr %outputs)
  ret i32 %failure
done:
  ret i32 0
}

define internal void @clear_outputs(ptr %outputs) #0 {
  %words = load i64, ptr @output_words
  %bytes = mul i64 %words, 8
  call void @llvm.memset(ptr %outputs, i8 0, i64 %bytes, i1 false)
  ret void
}

define internal void @copy_words(ptr %to, ptr %from, i64 %words) #0 {
  %bytes = mul i64 %words, 8
  call void @llvm.memcpy(ptr %to, ptr %from, i64 %bytes, i1 false)
  ret void
}

; A failure leaves `outputs` as they were, since they hold the caller's own addresses.
define internal i32 @run_into(ptr %context, ptr %inputs, ptr %outputs) #0 {
entry:
  %count = load i64, ptr @output_count
  %words = load i64, ptr @output_words
  %table = alloca %Supplied, i64 %count
  %found = alloca i64, i64 %words
  call ptr @list_supplied(ptr %context, ptr null, ptr %outputs, ptr %table)
  %table.at = getelementptr %Context, ptr %context, i32 0, i32 22
  store ptr %table, ptr %table.at
  %status = call i32 @run(ptr %context, ptr %inputs, ptr %found)
  store ptr null, ptr %table.at
  %succeeded = icmp eq i32 %status, 0
  br i1 %succeeded, label %report, label %done
report:
  call void @copy_words(ptr %outputs, ptr %found, i64 %words)
  br label %done
done:
  ret i32 %status
}

define internal void @reset(ptr %context) #0 {
entry:
  %state = call ptr @state_of(ptr %context)
  %count = load i64, ptr @state_count
  br label %next
next:
  %number = phi i64 [0, %entry], [%number.next, %free]
  %more = icmp slt i64 %number, %count
  br i1 %more, label %free, label %done
free:
  %block.at = getelementptr ptr, ptr %state, i64 %number
  %block = load ptr, ptr %block.at
  call void @unspool_free(ptr %block)
  store ptr null, ptr %block.at
  %number.next = add i64 %number, 1
  br label %next
done:
  ret void
}

define i32 @MODEL_run(ptr %context, ptr %inputs, ptr %outputs) #0 {
  %status = call i32 @run(ptr %context, ptr %inputs, ptr %outputs)
  ret i32 %status
}

define i32 @MODEL_run_into(ptr %context, ptr %inputs, ptr %outputs) #0 {
  %status = call i32 @run_into(ptr %context, ptr %inputs, ptr %outputs)
  ret i32 %status
}

define i32 @MODEL_step(ptr %context, ptr %inputs, ptr %outputs) #0 {
entry:
  %words = load i64, ptr @input_words
  %completed = alloca i64, i64 %words
  call void @copy_words(ptr %completed, ptr %inputs, i64 %words)
  call void @clear_outputs(ptr %outputs)
  %state = call ptr @state_of(ptr %context)
  call ptr @lend_state(ptr %context, ptr null, ptr %state, ptr %completed, ptr %outputs)
  %status = call i32 @run_into(ptr %context, ptr %completed, ptr %outputs)
  %succeeded = icmp eq i32 %status, 0
  br i1 %succeeded, label %keep, label %failed
keep:
  call ptr @keep_state(ptr %context, ptr null, ptr %state, ptr %outputs)
  ret i32 0
failed:
  call void @clear_outputs(ptr %outputs)
  ret i32 %status
}

define void @MODEL_reset(ptr %context) #0 {
  call void @reset(ptr %context)
  ret void
}

define void @MODEL_cancel(ptr %context) #0 {
  %cancel.at = getelementptr %Context, ptr %context, i32 0, i32 2
  store atomic i64 1, ptr %cancel.at monotonic, align 8
  ret void
}

define ptr @MODEL_error(ptr %context) #0 {
  %error.at = getelementptr %Context, ptr %context, i32 0, i32 3
  %error = load ptr, ptr %error.at
  %is_null = icmp eq ptr %error, null
  %text = select i1 %is_null, ptr @no_error, ptr %error
  ret ptr %text
}

define void @MODEL_free(ptr %data) #0 {
  call void @unspool_free(ptr %data)
  ret void
}

; What `unspool.compile` looks for in a library. It is weak, so that several models link into one program.
; The second word is for a table of constants, which this entry point finds by itself.
$unspool_library_1 = comdat any
@unspool_library_1 = weak constant [6 x ptr] [
  ptr @description, ptr null, ptr @unspool_entry, ptr @unspool_free, ptr @unspool_clear, ptr @initialise
], comdat
