# Language level, warnings and output folders for every target.

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "Stepscope needs g++ 11 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "The portable build fetches its own compiler: see docs/install.md.")
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ${STEPSCOPE_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Designated initialisers leave members out on purpose.
set(warnings -Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports overlaps and overflows inside std::string (GCC bug 105329), and takes the files
  # of a unity build for headers in -Wsubobject-linkage.
  list(APPEND warnings -Wshadow=local -Wno-restrict -Wno-stringop-overflow -Wno-array-bounds
       -Wno-subobject-linkage)
endif()
if(STEPSCOPE_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")
# For programs and libraries alike, so that they can share precompiled headers.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fPIC>)
