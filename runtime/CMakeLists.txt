# The runtime. It also builds as a project of its own, here or where `nnc compile --runtime` has copied it.
cmake_minimum_required(VERSION 3.20)
if(NOT PROJECT_NAME)
  project(nncrt LANGUAGES C)
endif()

option(NNC_WITH_THREADS "Let the runtime use several threads" ON)
option(NNC_WITH_CHECKPOINTS "Let the runtime save and load files; needs jansson" ON)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(nncrt STATIC ${sources})
target_link_libraries(nncrt PUBLIC m pthread jansson)
target_compile_definitions(nncrt PRIVATE NNC_WITH_THREADS NNC_WITH_CHECKPOINTS)
