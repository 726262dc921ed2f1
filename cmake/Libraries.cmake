# Finds the libraries that the programs cannot do without, and names all missing ones at once.

set(missing_packages)

# stepscope_find(NAME HEADER DEBIAN_PACKAGE [LIBRARY...]) makes the target Found::NAME.
function(stepscope_find name header package)
  add_library(Found::${name} INTERFACE IMPORTED)
  find_path(STEPSCOPE_${name}_INCLUDE_DIR ${header})
  set(found ${STEPSCOPE_${name}_INCLUDE_DIR})
  if(found)
    target_include_directories(Found::${name} INTERFACE ${found})
  endif()
  foreach(library IN LISTS ARGN)
    find_library(STEPSCOPE_${library}_LIBRARY ${library})
    if(STEPSCOPE_${library}_LIBRARY)
      target_link_libraries(Found::${name} INTERFACE ${STEPSCOPE_${library}_LIBRARY})
    else()
      set(found OFF)
    endif()
  endforeach()
  if(NOT found)
    set(missing_packages ${missing_packages} ${package} PARENT_SCOPE)
  endif()
endfunction()

# For libraries that bring compiler flags in a CMake package of their own.
macro(stepscope_find_package name package)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
if(STEPSCOPE_PORTABLE)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
  set(needed_by_static_dw elf bz2 lzma zstd z)
  # conda-forge's iconv.h hides the C library's.
  set(iconv_library iconv)
endif()

stepscope_find_package(CLI11 libcli11-dev 2)
stepscope_find_package(fmt libfmt-dev 8)
stepscope_find_package(nlohmann_json nlohmann-json3-dev 3.10)
stepscope_find_package(SQLite3 libsqlite3-dev)
stepscope_find_package(ZLIB zlib1g-dev)
stepscope_find(boost_math boost/math/distributions.hpp libboost-dev)
stepscope_find(dw elfutils/libdwfl.h libdw-dev dw ${needed_by_static_dw})
stepscope_find(iconv iconv.h libc6-dev ${iconv_library})
stepscope_find(isal isa-l/igzip_lib.h libisal-dev isal)
stepscope_find(lzma lzma.h liblzma-dev lzma)
stepscope_find(re2 re2/re2.h libre2-dev re2)
stepscope_find(xxhash xxhash.h libxxhash-dev xxhash)
stepscope_find(zstd zstd.h libzstd-dev zstd)
if(NOT STEPSCOPE_CLI_ONLY)
  # Static if it can be, so that stepscope-train can be copied to a GPU machine that lacks it.
  find_library(STEPSCOPE_minizip_LIBRARY libminizip.a)
  stepscope_find(minizip minizip/unzip.h libminizip-dev minizip z)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Libraries are missing. On Debian or Ubuntu, scripts/setup installs them, "
                      "as does:\n  apt-get install ${missing_packages}\n"
                      "Without root, the portable build fetches its own: see docs/install.md.")
endif()
