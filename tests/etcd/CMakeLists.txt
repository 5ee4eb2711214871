# Needs a real etcd, so it is built only when asked for, by tests/drills/etcd.
find_package(GTest QUIET)
if(NOT GTest_FOUND)
  return()
endif()
