// Makes an extension module raise ForetraceError for foretrace::Error.
#pragma once

#include <nanobind/nanobind.h>

#include <cstring>
#include <exception>

#include "base/error.h"

namespace foretrace {

// Names inside traces are arbitrary bytes, so invalid UTF-8 is replaced, not refused.
inline nanobind::object lenient_text(const char* text) {
  return nanobind::steal(
      PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace"));
}

inline void translate_errors() {
  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nanobind::object type =
          nanobind::module_::import_("foretrace.base.errors").attr("ForetraceError");
      PyErr_SetObject(type.ptr(), lenient_text(error.what()).ptr());
    }
  });
}

}  // namespace foretrace
