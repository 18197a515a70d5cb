// The files of web/, which `embed` compiles in.
#pragma once

namespace command::page {

struct Asset {
  const char* text;
  const char* sha256;  ///< in base64, for the Content-Security-Policy
};

extern const Asset style;
extern const Asset script;

}  // namespace command::page
