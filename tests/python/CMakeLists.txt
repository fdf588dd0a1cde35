# These need NumPy alone. Those in pytorch/ run under `./dev pytorch`.
find_program(NNC_PYTHON python3 HINTS /usr/bin DOC "A Python with NumPy and pytest")
add_test(NAME python COMMAND ${NNC_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/test_model.py)

set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
if(NNC_SANITIZE MATCHES address) # its runtime must be loaded first, and Python does not free all that it holds
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND environment LD_PRELOAD=${runtime} ASAN_OPTIONS=abort_on_error=1:detect_leaks=0)
endif()
set_tests_properties(python PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
