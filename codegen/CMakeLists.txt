include(GNUInstallDirs)
find_package(Threads REQUIRED)

file(GLOB loop_sources CONFIGURE_DEPENDS loop/*.c)
file(GLOB llvm_sources CONFIGURE_DEPENDS llvm/*.c)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${loop_sources} ${llvm_sources})

add_library(nnc_loop STATIC ${loop_sources})
target_link_libraries(nnc_loop PUBLIC nnc_ir)

# LLVM's CMake package needs a C++ compiler and LLVM's own dependencies; the C API needs only these two folders.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --version --includedir --libfiles --link-shared
                OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" llvm "${llvm}")
list(POP_FRONT llvm llvm_version llvm_headers llvm_library)
if(llvm_version VERSION_LESS 19.1)
  message(FATAL_ERROR "nnc needs LLVM 19.1 or newer (llvm-19-dev), but ${LLVM_CONFIG} is ${llvm_version}. "
                      "Choose another with -DLLVM_CONFIG=PATH.")
endif()

add_library(nnc_llvm MODULE ${llvm_sources})
target_include_directories(nnc_llvm SYSTEM PRIVATE ${llvm_headers})
target_link_libraries(nnc_llvm PRIVATE nnc_loop ${llvm_library})
target_link_options(nnc_llvm PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(nnc_llvm PROPERTIES PREFIX "" OUTPUT_NAME nnc-llvm C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS nnc_llvm LIBRARY DESTINATION lib/nnc COMPONENT compiler)
file(RELATIVE_PATH module_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_PREFIX}/lib/nnc)

add_library(nnc_codegen STATIC ${sources})
target_link_libraries(nnc_codegen PUBLIC nnc_loop Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(nnc_codegen INTERFACE LINKER:--build-id) # the cache tells builds apart by it
target_compile_definitions(nnc_codegen PRIVATE NNC_MODULE_FOLDER="${module_folder}")
add_dependencies(nnc_codegen nnc_llvm)
