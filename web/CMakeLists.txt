# Bundles the dashboard and makes it the library `escrow_web`. Nothing is written to the source folder.
find_program(NPM npm REQUIRED)

set(modules ${CMAKE_CURRENT_BINARY_DIR}/node_modules)
set(manifests package.json package-lock.json .npmrc)
list(TRANSFORM manifests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT installed.stamp
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed.stamp
  DEPENDS ${manifests}
  COMMENT "Installing the dashboard's npm packages"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
file(GLOB public CONFIGURE_DEPENDS public/*)
set(dist ${CMAKE_CURRENT_BINARY_DIR}/dist)
set(bundle ${dist}/app.js ${dist}/app.css ${dist}/licenses.txt)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${modules} ${modules}/.bin/esbuild app=${CMAKE_CURRENT_SOURCE_DIR}/src/main.tsx
          --bundle --minify --charset=utf8 --target=es2022 --log-level=warning --outdir=${dist}
  COMMAND ${CMAKE_COMMAND} -E cat ${modules}/preact/LICENSE ${modules}/uplot/LICENSE > ${dist}/licenses.txt
  DEPENDS installed.stamp tsconfig.json ${sources}
  COMMENT "Bundling the dashboard"
  VERBATIM)

add_library(escrow_web STATIC embed/assets.cc)
target_include_directories(escrow_web PUBLIC embed)
target_compile_definitions(escrow_web PRIVATE DIST="${dist}/" PUBLIC_FILES="${CMAKE_CURRENT_SOURCE_DIR}/public/")
set_source_files_properties(embed/assets.cc PROPERTIES OBJECT_DEPENDS "${bundle};${public}")
# ccache does not hash the files that the assembler includes.
set_target_properties(escrow_web PROPERTIES CXX_COMPILER_LAUNCHER "")
