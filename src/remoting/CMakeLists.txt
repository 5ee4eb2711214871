find_package(nlohmann_json REQUIRED)

escrow_module(USES broker net wire PRIVATE absl::strings nlohmann_json::nlohmann_json)
