// The device macros, op ranges, sessions and the report.
#pragma once

#include <autokernel/device.hpp>
#include <autokernel/names/classify.hpp>
#include <autokernel/names/shortener.hpp>
#include <autokernel/ops/range.hpp>
#include <autokernel/ops/tensor_meta.hpp>
#include <autokernel/report/save.hpp>
#include <autokernel/report/text.hpp>
#include <autokernel/report/wasted.hpp>
#include <autokernel/session/session.hpp>
#include <autokernel/session/whole_process.hpp>
