# Apps with a model inside. They build against an installed nnc:
#   cmake -S examples/embedding -B apps -DCMAKE_PREFIX_PATH=PREFIX && cmake --build apps
cmake_minimum_required(VERSION 3.20)
project(nnc_examples LANGUAGES C)
find_package(nnc REQUIRED)
find_package(ZLIB REQUIRED)
set(MODEL_OPTIONS "" CACHE STRING "Flags for nnc compile, such as --cpu;native")

add_executable(fashion fashion.c)
nnc_add_model(fashion ../fashion_mlp.lua OPTIONS ${MODEL_OPTIONS})
target_link_libraries(fashion PRIVATE ZLIB::ZLIB)

foreach(app forecast q_learner pole_search)
  add_executable(${app} ${app}.c)
  nnc_add_model(${app} ${app}.lua OPTIONS ${MODEL_OPTIONS})
endforeach()
