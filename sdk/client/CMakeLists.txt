find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# A shared library that exports only its own namespace, so an application needs none of what it is built with, and may
# use other versions of the same libraries.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(escrow_client SHARED ${sources})
target_include_directories(escrow_client PRIVATE ..
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/sdk/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(escrow_client PUBLIC cxx_std_20)
target_link_libraries(escrow_client PRIVATE escrow_wire nlohmann_json::nlohmann_json OpenSSL::SSL)
target_link_options(escrow_client PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(escrow_client PROPERTIES UNITY_BUILD ${ESCROW_UNITY} UNITY_BUILD_BATCH_SIZE 0
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Asio and the JSON library are slow to compile, and these files seldom change.
set_source_files_properties(loop.cc bodies.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

escrow_sdk_component(client)
