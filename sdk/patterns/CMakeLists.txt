# The barrier, inbox and outbox, which know no database.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(escrow_patterns STATIC ${sources})
# Of the client and of src/base they may use only what is inline, since they link neither's insides.
target_include_directories(escrow_patterns PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE .. $<TARGET_PROPERTY:escrow_base,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(escrow_patterns PUBLIC escrow_client)
set_target_properties(escrow_patterns PROPERTIES UNITY_BUILD ${ESCROW_UNITY})
escrow_sdk_component(patterns)
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY schema DESTINATION ${CMAKE_INSTALL_DATADIR}/escrow)

add_subdirectory(drivers)

# What uses the patterns is built only when it is asked for by name.
if(TARGET escrow_sqlite AND TARGET escrow_postgresql)
  foreach(folder examples/shop bench/patterns tests/patterns)
    add_subdirectory(${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${folder} EXCLUDE_FROM_ALL)
  endforeach()
  set_target_properties(shop PROPERTIES UNITY_BUILD ${ESCROW_UNITY})
endif()
