// Each function that Rust calls returns null, or the text of an error, which is valid until that
// thread's next call. `status.rs` reads it.

#pragma once

#include <c10/util/Exception.h>

#include <string>

template <class Work> const char* caught(Work work) {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const c10::Error& error) {
    message = error.what_without_backtrace();
  } catch (const std::exception& error) {
    message = error.what();
  }
  return message.c_str();
}
