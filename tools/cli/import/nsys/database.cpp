// Imports the SQLite export of nsys. Its ranges, API calls, kernels and copies are those of a
// PyTorch trace, so each table becomes events for a Trace.
#include <cli/import/foreign.hpp>
#include <cli/import/pytorch/trace.hpp>
#include <cli/import/readers.hpp>
#include <common/range_names.hpp>

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <set>
#include <string>
#include <string_view>

namespace command::import {
namespace {

class Database {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    /// "" for NULL.
    std::string_view operator[](int column) const {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
      return {text, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
    }
    [[nodiscard]] std::uint32_t number(int column) const {
      return parse_digits<std::uint32_t>((*this)[column]).value_or(0);
    }

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(const std::string& path) {
    sqlite3* handle = nullptr;
    // SQLite takes a relative path that starts with "file:" for a URI.
    const int status = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                                       SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    if (status != SQLITE_OK) fail();
    // A view could run for ever.
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
    for_each("SELECT name FROM sqlite_master WHERE type = 'table'",
             [&](Row row) { tables_.emplace(row[0]); });
  }

  /// nsys leaves out a table that has no rows.
  [[nodiscard]] bool has(const std::string& table) const { return tables_.count(table) != 0; }

  /// Whether the tables and columns that the query names exist.
  bool can_run(const std::string& query) {
    sqlite3_stmt* statement = nullptr;
    const int status = sqlite3_prepare_v2(handle_.get(), query.c_str(), -1, &statement, nullptr);
    sqlite3_finalize(statement);
    return status == SQLITE_OK;
  }

  template <class Use>
  void for_each(const std::string& query, const Use& use) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), query.c_str(), -1, &statement, nullptr) != SQLITE_OK)
      fail();
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
    int status = sqlite3_step(statement);
    for (; status == SQLITE_ROW; status = sqlite3_step(statement)) use(Row(statement));
    if (status != SQLITE_DONE) fail();
  }

 private:
  [[noreturn]] void fail() const {
    throw BadInput(fmt::format(
        "cannot read this SQLite database: {}. If nsys made it, export it again with {}",
        clipped(sqlite3_errmsg(handle_.get()), 200), nsys_database_export));
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
  std::set<std::string> tables_;
};

class NsysDatabase {
 public:
  explicit NsysDatabase(const std::string& path) : database_(path) {}

  LoadedFile read() {
    if (database_.has("CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"))
      throw BadInput(unread_profiler("nvprof"));
    if (database_.has("rocpd_string")) throw BadInput(unread_profiler("rocprof"));
    if (!database_.has("StringIds")) {
      throw BadInput(
          fmt::format("this SQLite database is not from nsys, as it has no table "
                      "StringIds. {}",
                      what_is_read));
    }
    read_host_events();
    read_gpu_events();
    read_gpus();
    autokernel::Profile profile = trace_.finish();
    if (graphs_ != 0) {
      profile.warnings.push_back(
          fmt::format("Launches of CUDA graphs count as one kernel each: {}. To see the kernels in "
                      "them, record with `nsys profile --cuda-graph-trace=node`.",
                      graphs_));
    }
    const bool has_transfers = !profile.transfers.empty();
    return {std::move(profile),
            {},
            NsysReport::database,
            has_transfers ? std::optional(NsysReport::database) : std::nullopt};
  }

 private:
  /// A field of each event, and the SQL that gives it.
  struct Value {
    Field field;
    const char* sql;
  };

  static constexpr const char* name_of_call = "(SELECT value FROM StringIds WHERE id = nameId)";

  std::uint64_t last_end_ns() {
    std::uint64_t last_ns = 0;
    for (const std::string kind : {"RUNTIME", "KERNEL", "GRAPH_TRACE", "MEMCPY", "MEMSET"}) {
      const std::string table = "CUPTI_ACTIVITY_KIND_" + kind;
      if (!database_.has(table)) continue;
      database_.for_each("SELECT max(end) FROM " + table, [&](Database::Row row) {
        last_ns = std::max(last_ns, parse_digits(row[0]).value_or(0));
      });
    }
    return last_ns;
  }

  /// The low 24 bits of a globalTid are the thread. The word before a pid's space is its label,
  /// which ties GPU work to the calls of its own process.
  void read_host_events() {
    const Value pid{Field::pid, "(globalTid >> 24) || ' host'"};
    const Value tid{Field::tid, "globalTid"};
    // 59 is a range that was pushed and popped, and 60 one that was started and ended. One that was
    // still open when the recording stopped has no end.
    const std::string duration = fmt::format("(coalesce(end, {}) - start) || 'e-3'", last_end_ns());
    read_table("NVTX_EVENTS", "user_annotation",
               {pid,
                tid,
                {Field::dur, duration.c_str()},
                {Field::name, "coalesce(text, (SELECT value FROM StringIds WHERE id = textId))"}},
               "eventType IN (59, 60)");
    read_table("CUPTI_ACTIVITY_KIND_RUNTIME", "cuda_runtime",
               {pid, tid, {Field::correlation, "correlationId"}, {Field::name, name_of_call}});
  }

  void read_gpu_events() {
    const Value pid{Field::pid, "(globalPid >> 24) || ' gpu'"};
    const Value tid{Field::tid, "deviceId || ' ' || streamId"};
    const Value device{Field::device, "deviceId"};
    const Value correlation{Field::correlation, "correlationId"};
    const Value bytes{Field::bytes, "bytes"};
    read_table("CUPTI_ACTIVITY_KIND_KERNEL", "kernel",
               {pid,
                tid,
                device,
                correlation,
                {Field::name, "(SELECT value FROM StringIds WHERE id = demangledName)"},
                {Field::registers, "registersPerThread"},
                {Field::shared_bytes, "staticSharedMemory + dynamicSharedMemory"},
                {Field::grid, "gridX * gridY * gridZ"},
                {Field::block, "blockX * blockY * blockZ"}});
    graphs_ =
        read_table("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "kernel",
                   {pid, tid, device, correlation, {Field::name, "'CUDA graph ' || graphId"}});
    // The values of ENUM_CUDA_MEMCPY_OPER, and 0 of ENUM_CUDA_MEM_KIND.
    read_table("CUPTI_ACTIVITY_KIND_MEMCPY", "gpu_memcpy",
               {pid,
                tid,
                device,
                correlation,
                bytes,
                {Field::name,
                 "substr('    HtoDDtoHHtoAAtoHAtoAAtoDDtoADtoDHtoHPtoPHtoDDtoHDtoD', 4 * copyKind "
                 "+ 1, 4) || CASE WHEN copyKind <= 10 AND 0 IN (srcKind, dstKind) THEN ' Pageable' "
                 "ELSE '' END"}});
    read_table("CUPTI_ACTIVITY_KIND_MEMSET", "gpu_memset", {pid, tid, device, correlation, bytes});
  }

  /// Returns the number of rows. Events have their times in microseconds, and nsys in nanoseconds.
  std::uint64_t read_table(const std::string& table, std::string_view category,
                           std::initializer_list<Value> values, const char* condition = "1") {
    if (!database_.has(table)) return 0;
    std::string columns = "start || 'e-3', (end - start) || 'e-3'";
    for (const Value& value : values) columns += fmt::format(", {}", value.sql);
    TraceEvent event;
    std::string name;
    std::uint64_t rows = 0;
    const auto add = [&](Database::Row row) {
      event.set(Field::ph, "X");
      event.set(Field::cat, category);
      event.set(Field::ts, row[0]);
      event.set(Field::dur, row[1]);
      int column = 2;
      for (const Value& value : values) event.set(value.field, row[column++]);
      if (category == "user_annotation") {
        common::name_range(name, event[Field::name]);
        event.set(Field::name, name);
      }
      trace_.add(event);
      ++rows;
    };
    database_.for_each(fmt::format("SELECT {} FROM {} WHERE {}", columns, table, condition), add);
    return rows;
  }

  /// A kernel's deviceId is CUDA's number for the GPU, which need not be the GPU's id.
  std::string gpus_query() {
    if (database_.has("TARGET_INFO_CUDA_GPU") &&
        !database_.can_run("SELECT id FROM TARGET_INFO_GPU")) {
      return "SELECT name, deviceId, computeCapabilityMajor, computeCapabilityMinor, "
             "numMultiprocessors, maxWarpsPerMultiprocessor * 32, maxRegistersPerMultiprocessor, "
             "maxSharedMemoryPerMultiprocessor FROM TARGET_INFO_CUDA_GPU";
    }
    const bool is_mapped = database_.has("TARGET_INFO_CUDA_DEVICE");
    const char* const own_number =
        database_.can_run("SELECT cuDevice FROM TARGET_INFO_GPU") ? "cuDevice" : "id";
    return fmt::format(
        "SELECT name, {}, computeMajor, computeMinor, smCount, maxWarpsPerSm * 32, "
        "maxRegistersPerSm, maxShmemPerSm FROM TARGET_INFO_GPU {}",
        is_mapped ? "cudaId" : own_number,
        is_mapped ? "JOIN TARGET_INFO_CUDA_DEVICE ON gpuId = id" : "");
  }

  /// The times do not depend on these tables, so a release that lays them out anew is still read.
  void read_gpus() {
    const std::string query = gpus_query();
    if (!database_.can_run(query)) return;
    database_.for_each(query, [&](Database::Row row) {
      trace_.add_device(row[0],
                        {row.number(1), row.number(2), row.number(3), row.number(4), row.number(5),
                         row.number(6), row.number(7)},
                        /*is_nvidia=*/true);
    });
  }

  Database database_;
  Trace trace_{{"nsys", "`nsys profile --trace=cuda,nvtx --cuda-graph-trace=node PROGRAM`", false}};
  std::uint64_t graphs_ = 0;
};

}  // namespace

LoadedFile read_nsys_database(const std::string& path) { return NsysDatabase(path).read(); }

}  // namespace command::import
