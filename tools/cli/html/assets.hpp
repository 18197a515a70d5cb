// The script and styles of web/. The `embed` script generates their definitions.
#pragma once

namespace command::html {

struct Asset {
  const char* text;
  const char* sha256;  ///< In base64, for the Content-Security-Policy.
};

extern const Asset style;
extern const Asset script;

}  // namespace command::html
