# Each is a libnvidia-ml.so.1 in a folder of its own, for LD_LIBRARY_PATH.
foreach(folder nvml nvml-old)
  add_library(fake_${folder} SHARED ${CMAKE_CURRENT_LIST_DIR}/fake_nvml.cpp ${CMAKE_CURRENT_LIST_DIR}/scenario.cpp)
  target_include_directories(fake_${folder} PRIVATE ${PROJECT_BINARY_DIR}/include/probes)
  set_target_properties(fake_${folder} PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/${folder})
  add_dependencies(fabscope_tests fake_${folder})
endforeach()
target_compile_definitions(fake_nvml-old PRIVATE OLD_DRIVER)
