add_library(nnc_python MODULE binding.c)
target_link_libraries(nnc_python PRIVATE nnc_frontend)
target_link_options(nnc_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(nnc_python PROPERTIES PREFIX "" OUTPUT_NAME nnc-python
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# In a wheel, the program and its modules lie in the package. pyproject.toml installs this component alone.
install(TARGETS nnc nnc_llvm nnc_python DESTINATION nnc COMPONENT python EXCLUDE_FROM_ALL)
if(TARGET nnc_mpi)
  install(TARGETS nnc_mpi DESTINATION nnc COMPONENT python EXCLUDE_FROM_ALL)
endif()

# The same package, made of links, so that PYTHONPATH=build/python runs the sources as they are.
file(GLOB members CONFIGURE_DEPENDS nnc/*)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/nnc)
foreach(member ${members} ${PROJECT_BINARY_DIR}/nnc ${PROJECT_BINARY_DIR}/nnc-python.so)
  get_filename_component(name ${member} NAME)
  if(NOT name STREQUAL "__pycache__")
    file(CREATE_LINK ${member} ${PROJECT_BINARY_DIR}/python/nnc/${name} SYMBOLIC)
  endif()
endforeach()
