# Builds the C library with Cargo, and installs it with its header and the files by which CMake and
# pkg-config find it. What is installed can be moved.
cmake_minimum_required(VERSION 3.20)

file(STRINGS ../Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(tosa_oracle VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(TOSA_ORACLE_PROFILE release CACHE STRING "Cargo's profile")
set(TOSA_ORACLE_BUILT "" CACHE PATH "A folder of libraries to install as they are, as after cross-compiling")

if(TOSA_ORACLE_BUILT)
  set(built ${TOSA_ORACLE_BUILT})
else()
  find_program(CARGO cargo REQUIRED)
  execute_process(
    COMMAND ${CARGO} metadata --no-deps --format-version 1
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE metadata COMMAND_ERROR_IS_FATAL ANY)
  string(JSON target_dir GET "${metadata}" target_directory)
  string(REGEX REPLACE "^dev$" debug folder ${TOSA_ORACLE_PROFILE})
  cmake_path(SET built NORMALIZE "${target_dir}/${folder}")
endif()

# The 1 in the shared library's name is TOSA_ORACLE_ABI_VERSION. `system_libraries` are those that
# the static library needs, beyond what a C compiler links anyway.
set(lib ${CMAKE_INSTALL_LIBDIR})
set(static ${CMAKE_STATIC_LIBRARY_PREFIX}tosa_oracle${CMAKE_STATIC_LIBRARY_SUFFIX})
if(WIN32)
  set(shared ${CMAKE_INSTALL_BINDIR}/tosa_oracle.dll)
  set(import libtosa_oracle.dll.a)
  if(MSVC)
    set(import tosa_oracle.dll.lib)
  endif()
  set(system_libraries kernel32 ntdll userenv ws2_32 dbghelp)
  install(FILES ${built}/tosa_oracle.dll TYPE BIN)
  install(FILES ${built}/${import} TYPE LIB)
else()
  set(link libtosa_oracle${CMAKE_SHARED_LIBRARY_SUFFIX})
  if(APPLE)
    set(name libtosa_oracle.1.dylib)
    set(soname @rpath/${name})
    set(system_libraries iconv m)
  else()
    set(name libtosa_oracle.so.1)
    set(soname ${name})
    set(system_libraries util rt pthread m dl)
  endif()
  set(shared ${lib}/${name})
  file(CREATE_LINK ${name} ${PROJECT_BINARY_DIR}/${link} SYMBOLIC)
  install(PROGRAMS ${built}/${link} TYPE LIB RENAME ${name})
  install(FILES ${PROJECT_BINARY_DIR}/${link} TYPE LIB)
endif()
install(FILES ${built}/${static} TYPE LIB)
install(FILES include/tosa_oracle.h TYPE INCLUDE)

if(NOT TOSA_ORACLE_BUILT)
  add_custom_target(cargo ALL
    COMMAND ${CMAKE_COMMAND} -E env TOSA_ORACLE_SONAME=${soname}
      ${CARGO} build --locked --profile ${TOSA_ORACLE_PROFILE} --target-dir ${target_dir}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} USES_TERMINAL VERBATIM)
endif()

set(package ${PROJECT_BINARY_DIR}/tosa_oracle-config)
configure_package_config_file(cmake/config.cmake.in ${package}.cmake
  INSTALL_DESTINATION ${lib}/cmake/tosa_oracle
  PATH_VARS shared lib CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${package}-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${package}.cmake ${package}-version.cmake DESTINATION ${lib}/cmake/tosa_oracle)

function(install_pkg_config module flags)
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/module.pc.in ${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${module}.pc DESTINATION ${lib}/pkgconfig)
endfunction()
list(JOIN system_libraries " -l" system_flags)
install_pkg_config(tosa_oracle "-L\${libdir} -ltosa_oracle")
install_pkg_config(tosa_oracle-static "\${libdir}/${static} -l${system_flags}")
