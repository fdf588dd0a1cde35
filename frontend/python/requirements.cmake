# pip runs this before anything else. It names all the missing system packages at once, in the line that installs them.
set(missing "")

function(require package)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(missing "${missing} ${package}" PARENT_SCOPE)
  endif()
endfunction()

set(compiler cc)
if(DEFINED ENV{CC})
  separate_arguments(compiler UNIX_COMMAND $ENV{CC})
endif()
set(find_header ${compiler} -E -x c /dev/null -include)
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config)

require(gcc ${compiler} --version)
require(libc6-dev ${find_header} stdio.h)
require(pkg-config pkg-config --version)
require(llvm-19-dev sh -c "test $(\"$0\" --version | cut -d. -f1) -ge 19 && test -d $(\"$0\" --includedir)/llvm-c"
        ${LLVM_CONFIG})
require(liblua5.4-dev pkg-config lua5.4)
require(libjansson-dev pkg-config jansson)
require(libcsv-dev ${find_header} csv.h)
require(libutf8proc-dev pkg-config libutf8proc)
require(zlib1g-dev pkg-config zlib)
require(libminizip-dev pkg-config minizip)
require(ocl-icd-opencl-dev ${find_header} CL/cl.h)

if(missing)
  message(FATAL_ERROR "nnc needs more system packages. On Debian:\n  sudo apt-get install${missing}\n")
endif()
