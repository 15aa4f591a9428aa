cmake_minimum_required(VERSION 3.18...3.31)
project(lanewise LANGUAGES C)

option(LW_ASSERTS "Check the kernels' preconditions" OFF)
option(LW_WERROR "Treat warnings as errors" OFF)
set(LW_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # it could move a tier's instructions into baseline code

# Contraction is off so that a multiply and an add round the same way on every tier, unless a kernel asks for an FMA.
# Nothing reads errno or the exception flags, and saying so lets compilers turn branches on floats into selections.
add_compile_options(-O3 -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing)
add_compile_options("$<IF:$<BOOL:${LW_ASSERTS}>,-UNDEBUG,-DNDEBUG>")
set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla "$<$<BOOL:${LW_WERROR}>:-Werror>")
if(LW_SANITIZE)
  add_compile_options(-fsanitize=${LW_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${LW_SANITIZE})
endif()

# Distributions raise their compilers' defaults, so name the baseline: one wheel must load on every CPU.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
  add_compile_options(-march=rv64gc)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-march=x86-64)
endif()

# The runtime, the drivers and the kernels.
find_package(Threads REQUIRED)
file(GLOB_RECURSE baseline CONFIGURE_DEPENDS csrc/runtime/*.c csrc/drivers/*.c csrc/kernels/portable/*.c)
add_library(core STATIC ${baseline} csrc/kernels/tiers.c)
target_include_directories(core PUBLIC csrc)
target_compile_options(core PRIVATE ${warnings})
target_link_libraries(core PUBLIC Threads::Threads m)
# Plain C has no way to ask for an FMA only where the CPU has one.
set_source_files_properties(csrc/kernels/portable/product/product.c PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# Adds csrc/kernels/<tier>/, the only files that are compiled with that tier's flags.
function(add_tier tier)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS csrc/kernels/${tier}/*.c)
  target_sources(core PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${ARGN};-fno-tree-vectorize;-fno-tree-slp-vectorize")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_definitions(core PUBLIC LW_HAVE_AVX2)
  # With partial redundancy elimination, GCC keeps each integer accumulator twice, once for each way its lanes are cast.
  add_tier(avx2 -mavx2 -mfma -mf16c $<$<C_COMPILER_ID:GNU>:-fno-tree-pre>)
  # Short of registers, GCC rebuilds a constant from an integer inside the loop, where a load would cost nothing.
  file(GLOB camera csrc/kernels/avx2/camera/*.c)
  set_property(SOURCE ${camera} APPEND PROPERTY COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-mtune-ctrl=^inter_unit_moves_to_vec>)
  add_tier(avx512 -mavx512f -mavx512vl -mavx512bw -mavx512dq -mfma -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
  try_compile(LW_COMPILER_HAS_RVV ${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR}/csrc/configure/rvv_intrinsics.c
              COMPILE_DEFINITIONS -march=rv64gcv_zvfh)
  if(LW_COMPILER_HAS_RVV)
    target_compile_definitions(core PUBLIC LW_HAVE_RVV)
    add_tier(rvv -march=rv64gcv)
    add_tier(rvv_zvfhmin -march=rv64gcv_zvfhmin)
    add_tier(rvv_zvfh -march=rv64gcv_zvfh)
    # The tiles of products use every vector register, so their instructions must stay in the order written. The others
    # would spill too, if their loads were moved ahead. `rvv-loops` in benchmarks/ shows whether one does.
    file(GLOB tiles csrc/kernels/rvv*/product/strips_*.c)
    file(GLOB sliding csrc/kernels/rvv*/pool/pixels.c csrc/kernels/rvv*/pool/planes.c csrc/kernels/rvv*/resize/channels*.c)
    file(GLOB crowded csrc/kernels/rvv*/pool/windows.c csrc/kernels/rvv*/resize/blend.c)
    set_property(SOURCE ${tiles} ${sliding} ${crowded} APPEND PROPERTY COMPILE_OPTIONS
                 "$<IF:$<C_COMPILER_ID:GNU>,-fno-schedule-insns,-mllvm=-enable-misched=false>")
    # These move their own pointers. Clang would share one index between them, which no vector access can take.
    file(GLOB streaming csrc/kernels/rvv*/chain/*.c csrc/kernels/rvv*/move/move.c)
    set_property(SOURCE ${tiles} ${sliding} ${streaming} APPEND PROPERTY COMPILE_OPTIONS
                 "$<$<C_COMPILER_ID:Clang>:-mllvm=-disable-lsr>")
  else()
    message(WARNING "Building the portable tier alone: the RVV tiers need GCC 14 or Clang 19.")
  endif()
endif()

# lanewise._native and lanewise._core.c. A cross build generates them with the host's Python; the toolchain file names
# the target's headers.
if(CMAKE_CROSSCOMPILING)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  set(LW_PYTHON_HEADERS ${Python_INCLUDE_DIRS})
endif()
file(GLOB interface CONFIGURE_DEPENDS csrc/lanewise.h csrc/interface/*.h csrc/kernels/*.h)
add_custom_command(
  OUTPUT _native.c c.py
  COMMAND Python::Interpreter ${CMAKE_SOURCE_DIR}/csrc/configure/generate_binding.py _native.c c.py
  DEPENDS csrc/configure/generate_binding.py ${interface}
  VERBATIM)
file(GLOB binding CONFIGURE_DEPENDS csrc/binding/*.c)
add_library(_native MODULE ${CMAKE_BINARY_DIR}/_native.c ${binding})
set_source_files_properties(${CMAKE_BINARY_DIR}/_native.c PROPERTIES COMPILE_DEFINITIONS PyInit__native=lw_init_cffi)
set_source_files_properties(${binding} PROPERTIES COMPILE_OPTIONS "${warnings}")
set_target_properties(_native PROPERTIES PREFIX "" SUFFIX .abi3.so)
target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(_native SYSTEM PRIVATE ${LW_PYTHON_HEADERS})
target_link_libraries(_native PRIVATE core)
install(TARGETS _native LIBRARY DESTINATION lanewise)
install(FILES ${CMAKE_BINARY_DIR}/c.py DESTINATION lanewise/_core)

# Test programs, built on request: tests/<name>/*.c becomes <name>.
add_custom_target(test_programs)
foreach(name harness pool_stress)
  file(GLOB sources CONFIGURE_DEPENDS tests/${name}/*.c)
  add_executable(${name} EXCLUDE_FROM_ALL ${sources})
  target_compile_options(${name} PRIVATE ${warnings})
  target_link_libraries(${name} PRIVATE core)
  add_dependencies(test_programs ${name})
endforeach()
