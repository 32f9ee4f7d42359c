// The native twin of ForetraceError.
#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace foretrace {

// A failure that the user can act on. Python sees it as ForetraceError.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());  // a recorded program may have set one that groups digits
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace foretrace
