# The two extension modules. The pass and the recorder are not built here: they belong to the
# user's LLVM and MPI, and tracer/toolchain builds them on first use.
cmake_minimum_required(VERSION 3.22)
project(foretrace LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(FORETRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

find_path(OTF2_INCLUDE otf2/otf2.h)
find_library(OTF2_LIBRARY otf2)
find_path(ZSTD_INCLUDE zstd.h)
find_library(ZSTD_LIBRARY zstd)
if(NOT (OTF2_INCLUDE AND OTF2_LIBRARY AND ZSTD_INCLUDE AND ZSTD_LIBRARY))
  message(FATAL_ERROR "Foretrace needs OTF2 3 and zstd with their headers (Debian, Ubuntu: "
                      "libotf2-trace-dev libzstd-dev). CMAKE_PREFIX_PATH names other places.")
endif()

# GCC would spend a good part of its time on its own garbage, and on two passes that gain us nothing.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(--param=ggc-min-heapsize=262144 -fno-schedule-insns2 -fno-ipa-icf)
  # It would read two fields that were just written one by one as a vector, which stalls the core.
  add_compile_options(-fno-tree-slp-vectorize)
  # It would clear a small struct with `rep stos`, which is slow to start.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_compile_options(-mstringop-strategy=libcall)
  endif()
endif()

set(carried_libraries foretrace/libraries)

function(foretrace_module target folder)
  nanobind_add_module(${target} NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${folder})
  # setup.py puts libotf2 and libzstd there.
  cmake_path(RELATIVE_PATH carried_libraries BASE_DIRECTORY ${folder} OUTPUT_VARIABLE way)
  set_target_properties(${target} PROPERTIES BUILD_RPATH "$ORIGIN/${way}")
  target_include_directories(${target} PRIVATE ${CMAKE_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${OTF2_INCLUDE} ${ZSTD_INCLUDE})
  target_link_libraries(${target} PRIVATE ${OTF2_LIBRARY})
  # Fused multiply-adds would make a prediction's last bits depend on the host.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(${target} PRIVATE -mpopcnt)
  endif()
  if(FORETRACE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${FORETRACE_SANITIZE} -O1 -g
                                             -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
    target_link_options(${target} PRIVATE -fsanitize=${FORETRACE_SANITIZE})
  endif()
endfunction()

file(GLOB_RECURSE replay_sources CONFIGURE_DEPENDS replay/*.cpp)
foretrace_module(replay foretrace/replay ${replay_sources} tracer/format/definitions_writer.cpp)
find_package(Threads REQUIRED)
target_link_libraries(replay PRIVATE ${ZSTD_LIBRARY} Threads::Threads)

# Headers take longer to compile than most sources do, so the sources of these folders make one unit.
# Its files must not use one name for two things.
function(compile_together name level)
  list(TRANSFORM ARGN REPLACE ".+" "replay/\\0/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(TRANSFORM sources REPLACE "^.*/(replay/.*)" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  set(unit ${CMAKE_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${unit} CONTENT "${text}")
  set_source_files_properties(${sources} PROPERTIES HEADER_FILE_ONLY ON)
  target_sources(replay PRIVATE ${unit})
  if(NOT FORETRACE_SANITIZE AND CMAKE_CXX_FLAGS_RELEASE MATCHES -O3)
    set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS ${level})
  endif()
endfunction()

# A replay's hot path is one unit, and so needs no link-time optimisation. The linker takes an inline
# function from the first unit that has it, so the most optimised come first.
compile_together(engine -O3 mpi mpi/collectives network network/topology network/routing network/lossy
                 network/models)
compile_together(compute -O3 memory cpu mpi/choices jobs/motifs prediction/placement)
compile_together(readers -O2 ops history readers readers/otf2 readers/dumpi)
compile_together(bindings -O1 bindings prediction/exports)

file(GLOB format_sources CONFIGURE_DEPENDS tracer/format/*.cpp)
foretrace_module(format foretrace/tracer/format ${format_sources})
set_target_properties(format nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_CXX_FLAGS_RELEASE MATCHES -O3)
  target_compile_options(format PRIVATE -O1)
  target_compile_options(nanobind-static PRIVATE -O1)
endif()
