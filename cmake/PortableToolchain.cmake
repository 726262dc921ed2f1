# Fetches a compiler, glibc 2.28 and all libraries from conda-forge, once, and builds with those.
# It needs no root. Include it before project(). Sets STEPSCOPE_TOOLCHAIN to their folder.

cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
if(NOT processor STREQUAL "x86_64")
  message(FATAL_ERROR "The portable build is for x86_64, and this machine is ${processor}.")
endif()

set(packages ${CMAKE_CURRENT_SOURCE_DIR}/packaging/portable-packages.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${packages})
file(SHA1 ${packages} packages_hash)
string(SUBSTRING ${packages_hash} 0 8 packages_hash)
set(cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT cache_home)
  set(cache_home "$ENV{HOME}/.cache")
endif()
set(STEPSCOPE_TOOLCHAIN ${cache_home}/stepscope/toolchain-${packages_hash})

function(stepscope_fetch_toolchain)
  find_program(STEPSCOPE_CONDA NAMES $ENV{MAMBA_EXE} micromamba mamba $ENV{CONDA_EXE} conda)
  if(NOT STEPSCOPE_CONDA)
    message(FATAL_ERROR
            "The portable build takes its compiler and libraries from conda-forge, but none of "
            "micromamba, mamba and conda is on PATH. Put one there (none needs root), or install "
            "g++ 11 or later and the libraries that scripts/setup lists, or use a wheel or the "
            "portable tarball that was built on another machine. See docs/install.md.")
  endif()
  message(STATUS "Installing a compiler and libraries from conda-forge into ${STEPSCOPE_TOOLCHAIN}")
  file(REMOVE_RECURSE ${STEPSCOPE_TOOLCHAIN})
  execute_process(COMMAND ${STEPSCOPE_CONDA} create --yes --quiet --prefix ${STEPSCOPE_TOOLCHAIN}
                          --override-channels --channel conda-forge --file ${packages}
                  COMMAND_ERROR_IS_FATAL ANY)

  # This compiler would write its own folder into the library path of all that it links.
  file(GLOB specs_file ${STEPSCOPE_TOOLCHAIN}/lib/gcc/*/*/specs)
  file(READ ${specs_file} specs)
  string(REPLACE "-rpath ${STEPSCOPE_TOOLCHAIN}/lib" "-rpath-link ${STEPSCOPE_TOOLCHAIN}/lib" specs "${specs}")
  file(REMOVE ${specs_file})  # It may be a hard link into conda's package cache.
  file(WRITE ${specs_file} "${specs}")
  file(TOUCH ${STEPSCOPE_TOOLCHAIN}/complete)
endfunction()

file(LOCK ${STEPSCOPE_TOOLCHAIN}.lock)
if(NOT EXISTS ${STEPSCOPE_TOOLCHAIN}/complete)
  stepscope_fetch_toolchain()
endif()
file(LOCK ${STEPSCOPE_TOOLCHAIN}.lock RELEASE)

set(tools ${STEPSCOPE_TOOLCHAIN}/bin/x86_64-conda-linux-gnu)
if(DEFINED CMAKE_C_COMPILER AND NOT CMAKE_C_COMPILER STREQUAL "${tools}-gcc")
  # CMake would drop all options, this one too, and start over.
  message(FATAL_ERROR "${CMAKE_BINARY_DIR} is set up for another compiler. Use an empty folder.")
endif()
set(CMAKE_C_COMPILER ${tools}-gcc CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER ${tools}-g++ CACHE FILEPATH "")
list(PREPEND CMAKE_PREFIX_PATH ${STEPSCOPE_TOOLCHAIN})
# An activated conda environment or a cluster's module sets these for another compiler.
foreach(variable CFLAGS CXXFLAGS LDFLAGS LIBRARY_PATH)
  unset(ENV{${variable}})
endforeach()
