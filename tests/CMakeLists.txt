pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

# Builds the C files of the current folder into one Criterion program, linked with the given libraries.
function(nnc_add_suite name)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  string(LENGTH "${NNC_SANITIZE}" sanitizers) # its commas would split a generator expression
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE ${ARGN} PkgConfig::CRITERION)
  target_compile_definitions(test_${name} PRIVATE NNC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  NNC_BINARY_DIR="${PROJECT_BINARY_DIR}"
                                                  SANITIZED=$<BOOL:${sanitizers}>)
  # The compiler looks for its LLVM module beside the running program.
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/nnc-llvm.so ${CMAKE_CURRENT_BINARY_DIR}/nnc-llvm.so SYMBOLIC)
  # CTest runs the suites side by side. Criterion's own runner leaks when tests with different time-outs overlap.
  add_test(NAME ${name} COMMAND test_${name} --jobs 1)
  # Criterion may exit with 0 after any of these.
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION
                       "Tested: 0 |Timed out|(ERROR|WARNING): [A-Za-z]+Sanitizer|: runtime error: ")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
