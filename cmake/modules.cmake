# Makes the current folder the library `escrow_<folder>`, from all its sources.
#
# A folder's headers are reachable only through a private include root that holds one link to the folder. So
# `#include "store/store.h"` compiles only in a target that names `store` under USES, directly or through another.
# UNITY compiles its sources together, which is several times quicker where they share their headers.
function(escrow_module)
  cmake_parse_arguments(ARG "UNITY" "" "USES;PUBLIC;PRIVATE" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  set(root ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  list(TRANSFORM ARG_USES PREPEND escrow_)
  add_library(escrow_${name} STATIC ${sources})
  target_include_directories(escrow_${name} PUBLIC ${root})
  target_link_libraries(escrow_${name} PUBLIC ${ARG_USES} ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  if(ARG_UNITY AND ESCROW_UNITY)
    set_target_properties(escrow_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
  endif()
endfunction()
