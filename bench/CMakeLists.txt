add_executable(peak peak.cc)
target_include_directories(peak PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(peak PRIVATE hwy::hwy fmt::fmt Threads::Threads)
target_compile_definitions(peak PRIVATE ${LAMELLA_VECTOR_TARGETS})

add_executable(train_call train_call.cc)
target_link_libraries(train_call PRIVATE Lamella::lamella fmt::fmt)

add_executable(predict_call predict_call.cc)
target_link_libraries(predict_call PRIVATE Lamella::lamella fmt::fmt)
