# find_package(Escrow [COMPONENTS name...]) gives Escrow::client, and Escrow::<name> for each component.
include(CMakeFindDependencyMacro)
set(_escrow_folder ${CMAKE_CURRENT_LIST_DIR})

# A component's dependencies file calls this for the components that it builds on.
macro(escrow_import_component name)
  if(EXISTS ${_escrow_folder}/${name}-targets.cmake)
    include(${_escrow_folder}/${name}-dependencies.cmake OPTIONAL)
    include(${_escrow_folder}/${name}-targets.cmake)
    set(Escrow_${name}_FOUND TRUE)
  elseif(Escrow_FIND_REQUIRED_${name})
    set(Escrow_FOUND FALSE)
    set(Escrow_NOT_FOUND_MESSAGE "The SDK in ${_escrow_folder} was built without the component ${name}.")
  endif()
endmacro()

foreach(_escrow_component client ${Escrow_FIND_COMPONENTS})
  escrow_import_component(${_escrow_component})
endforeach()
