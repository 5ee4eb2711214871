cmake_minimum_required(VERSION 3.25)
project(Escrow VERSION 0.1.0 LANGUAGES CXX)

option(ESCROW_TESTS "Build the unit and scenario tests" OFF)
option(ESCROW_UNITY "Compile the sources of a folder together" ON)
option(ESCROW_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/toolchain.cmake)
include(cmake/modules.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)

add_subdirectory(web)
foreach(folder base wire log store broker net remoting grpc http bench app cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()

include(cmake/packaging.cmake)

if(ESCROW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
