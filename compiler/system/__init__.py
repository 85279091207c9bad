"""All that unspool's Python asks of the operating system, where systems differ. It needs NumPy alone.

`posix.py` and `windows.py` each define every name below, and the first says what they mean. What compiled code asks of
the system is in `runtime/linux.ll` and `runtime/windows.ll`, in the same way.
"""

import sys

if sys.platform == "win32":
    from unspool.system import windows as _this
else:
    from unspool.system import posix as _this

# The processor.
name = _this.name
architecture = _this.architecture
processor_count = _this.processor_count
data_cache_bytes = _this.data_cache_bytes

# Native code.
new_pages = _this.new_pages
make_executable = _this.make_executable
pages_with_code = _this.pages_with_code
c_function = _this.c_function
load_library = _this.load_library
malloc_of = _this.malloc_of

# Files.
cache_home = _this.cache_home
is_trusted = _this.is_trusted
open_unlocked = _this.open_unlocked
replace = _this.replace
map_whole = _this.map_whole
release_pages = _this.release_pages

# Processes and their streams.
register_at_fork = _this.register_at_fork
start_process_group = _this.start_process_group
end_process_group = _this.end_process_group
prepare_streams = _this.prepare_streams
is_broken_pipe = _this.is_broken_pipe
shell_word = _this.shell_word
shell_words = _this.shell_words
CANNOT_RUN = _this.CANNOT_RUN
