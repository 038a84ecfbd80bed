# Each target is a libFuzzer program in the build that tests/fuzz/run makes. In any other build it
# only replays files, and CTest gives it its corpus.

add_library(fuzz_entry OBJECT entry.cc)
target_link_libraries(fuzz_entry PUBLIC orrery_types)
if(ORRERY_SANITIZE MATCHES fuzzer)
  target_link_options(fuzz_entry PUBLIC -fsanitize=fuzzer)
else()
  target_sources(fuzz_entry PRIVATE replay_main.cc)
endif()

# fuzz_target(name SOURCES file... LIBRARIES library...)
function(fuzz_target name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(fuzz_${name} fuzz_${name}.cc ${ARG_SOURCES})
  target_compile_options(fuzz_${name} PRIVATE -O0)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_entry ${ARG_LIBRARIES})
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${corpus})
endfunction()

fuzz_target(sql SOURCES sample_folder.cc LIBRARIES orrery_engine)
fuzz_target(stored SOURCES sample_folder.cc LIBRARIES orrery_engine -Wl,--wrap=XXH3_64bits)
fuzz_target(wire LIBRARIES orrery_wire orrery_engine)
fuzz_target(arrow LIBRARIES orrery_arrow orrery_engine)
fuzz_target(json LIBRARIES orrery_wire)
fuzz_target(jsonb LIBRARIES orrery_engine)
fuzz_target(csv SOURCES read_source.cc LIBRARIES orrery_sources)
fuzz_target(parquet SOURCES read_source.cc LIBRARIES orrery_sources)
