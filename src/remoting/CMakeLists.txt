find_package(nlohmann_json REQUIRED)

escrow_module(UNITY USES protocol net wire PRIVATE absl::strings nlohmann_json::nlohmann_json)

# The JSON library is slow to compile, and this file seldom changes.
set_source_files_properties(json.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
