include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Escrow)

# Makes the target `escrow_<name>` the component `name` of the installed package, known as `Escrow::<name>`.
# A file `<name>-dependencies.cmake` in the calling folder, if there is one, runs before a project imports it.
function(escrow_sdk_component name)
  add_library(Escrow::${name} ALIAS escrow_${name})
  set_target_properties(escrow_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS escrow_${name} EXPORT escrow_${name})
  install(EXPORT escrow_${name} NAMESPACE Escrow:: FILE ${name}-targets.cmake DESTINATION ${package_folder})
  install(FILES ${name}-dependencies.cmake DESTINATION ${package_folder} OPTIONAL)
endfunction()

add_subdirectory(client)
add_subdirectory(patterns)

# These are built only when they are asked for by name.
add_subdirectory(../bench/sdk bench EXCLUDE_FROM_ALL)
add_subdirectory(../tests/sdk/client client-tests EXCLUDE_FROM_ALL)

write_basic_package_version_file(EscrowConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES EscrowConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/EscrowConfigVersion.cmake DESTINATION ${package_folder})
install(DIRECTORY include/ TYPE INCLUDE)
