cmake_minimum_required(VERSION 3.25)
project(Shop LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Escrow REQUIRED COMPONENTS sqlite postgresql)
endif()

add_executable(shop main.cc order_service.cc deduction_service.cc books.cc)
target_link_libraries(shop PRIVATE Escrow::sqlite Escrow::postgresql)
