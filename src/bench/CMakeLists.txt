find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

escrow_module(USES wire PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
