# nnc_embed(TARGET SYMBOL FOLDER [FLAT] PATTERN...) gives the target `const EmbeddedFile SYMBOL[]`: the files under the
# folder that match a pattern, named by their paths from it. FLAT drops the folders, from names and from includes.
# The build runs this same file as a script to write that array.
if(CMAKE_SCRIPT_MODE_FILE)
  set(text "#include \"frontend/support/embedded.h\"\n\nconst EmbeddedFile ${SYMBOL}[] = {\n")
  foreach(name ${NAMES})
    file(READ ${FOLDER}/${name} content)
    if(FLAT)
      get_filename_component(name ${name} NAME)
      string(REGEX REPLACE "#include \"[a-z./]*/" "#include \"" content "${content}")
    endif()
    string(LENGTH "${content}" size)
    string(HEX "${content}" digits)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
    string(APPEND text "    {\"${name}\", \"${escaped}\", ${size}},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${text}    {0},\n};\n")
  return()
endif()

function(nnc_embed target symbol folder)
  cmake_parse_arguments(EMBED FLAT "" "" ${ARGN})
  list(TRANSFORM EMBED_UNPARSED_ARGUMENTS PREPEND ${folder}/ OUTPUT_VARIABLE patterns)
  file(GLOB names RELATIVE ${folder} CONFIGURE_DEPENDS ${patterns})
  list(TRANSFORM names PREPEND ${folder}/ OUTPUT_VARIABLE paths)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(OUTPUT ${output} DEPENDS ${paths} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DFOLDER=${folder} "-DNAMES=${names}"
                             -DFLAT=${EMBED_FLAT} -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${output})
endfunction()
