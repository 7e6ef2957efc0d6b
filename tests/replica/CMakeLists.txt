if(PERDURE_BUILD_REPLICA)
  perdure_add_tests(replica)
  target_link_libraries(replica_test PRIVATE perdure_replica perdure_crashtest)
endif()
