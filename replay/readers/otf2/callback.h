// Lets member functions be libotf2 callbacks. No exception may pass through its C frames.
#pragma once

#include <otf2/otf2.h>

#include <exception>
#include <functional>
#include <string>
#include <string_view>

#include "tracer/format/otf2_errors.h"

namespace foretrace::otf2 {

class Callee {
 public:
  template <class Step>
  OTF2_CallbackCode guard(const Step& step) {
    try {
      step();
      return OTF2_CALLBACK_SUCCESS;
    } catch (...) {
      keep_thrown();
      return OTF2_CALLBACK_INTERRUPT;
    }
  }

  // Checks the result of the read that made the callbacks.
  void check_read(OTF2_ErrorCode code, std::string_view what) const {
    if (thrown_) std::rethrow_exception(thrown_);
    check(code, what);
  }

  // Says where the cause of an Error was found.
  std::function<std::string()> place;

 private:
  [[gnu::cold, gnu::noinline]] void keep_thrown() {
    try {
      throw;
    } catch (const Error& error) {
      thrown_ = std::make_exception_ptr(place ? Error(place() + ": " + error.what()) : error);
    } catch (...) {
      thrown_ = std::current_exception();
    }
  }

  std::exception_ptr thrown_;
};

}  // namespace foretrace::otf2
