// One parsed JSON value. It keeps numbers as text, and each node's offset for error messages.
#pragma once

#include <cli/import/json/cursor.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace command::import {

class JsonTree : public JsonHandler {
 public:
  enum class Kind : std::uint8_t { null, boolean, number, string, array, object };

  struct Node {
    std::string_view key;
    std::string_view text;
    std::size_t next;    ///< Index of the first node after its descendants.
    std::size_t offset;  ///< Position in the JSON text.
    Kind kind;
  };

  /// A node, and also an iterator over its siblings. A missing member reads as null.
  class Value {
   public:
    Value(const JsonTree& tree, std::size_t index) : tree_(&tree), index_(index) {}

    [[nodiscard]] Kind kind() const { return node().kind; }
    [[nodiscard]] bool is_null() const { return kind() == Kind::null; }
    [[nodiscard]] std::string_view key() const { return node().key; }
    /// Empty for a null, an array or an object.
    [[nodiscard]] std::string_view text() const { return node().text; }

    Value operator[](std::string_view wanted) const {
      for (const Value member : *this) {
        if (member.key() == wanted) return member;
      }
      return {*tree_, absent};
    }

    [[noreturn]] void fail(const std::string& cause) const {
      tree_->error_offset_ = node().offset;
      throw BadInput(fmt::format("{} {}", key().empty() ? "an entry" : excerpt(key()), cause));
    }

    [[nodiscard]] Value begin() const { return {*tree_, index_ + 1}; }
    [[nodiscard]] Value end() const { return {*tree_, node().next}; }
    Value operator*() const { return *this; }
    void operator++() { index_ = node().next; }
    bool operator!=(const Value& other) const { return index_ != other.index_; }

   private:
    [[nodiscard]] const Node& node() const { return tree_->nodes_[index_]; }

    const JsonTree* tree_;
    std::size_t index_;
  };

  /// Error messages refer to the root as `name`.
  Value root(std::string_view name = "") {
    nodes_[1].key = name;
    return {*this, 1};
  }
  [[nodiscard]] std::size_t error_offset() const { return error_offset_; }

  void begin(rapidjson::InsituStringStream& stream, bool is_limited) {
    is_limited_ = is_limited;
    stream_ = &stream;
    nodes_.assign(1, {{}, {}, absent + 1, 0, Kind::null});
    open_.clear();
    key_ = {};
    error_offset_ = 0;
  }

  bool Null() { return add(Kind::null, {}); }
  bool Bool(bool value) { return add(Kind::boolean, value ? "true" : "false"); }
  bool RawNumber(const char* text, unsigned size, bool) { return add(Kind::number, {text, size}); }
  bool String(const char* text, unsigned size, bool) { return add(Kind::string, {text, size}); }
  bool Key(const char* text, unsigned size, bool) {
    key_ = {text, size};
    return true;
  }
  bool StartObject() { return open(Kind::object); }
  bool StartArray() { return open(Kind::array); }
  bool EndObject(unsigned) { return close(); }
  bool EndArray(unsigned) { return close(); }

 private:
  static constexpr std::size_t absent = 0;

  bool add(Kind kind, std::string_view text) {
    if (is_limited_ && nodes_.size() > max_json_entry_values) {
      throw BadInput(fmt::format("an entry holds more than {} values, which is the limit",
                                 max_json_entry_values));
    }
    nodes_.push_back({key_, text, nodes_.size() + 1, stream_->Tell(), kind});
    key_ = {};
    return true;
  }
  bool open(Kind kind) {
    open_.push_back(nodes_.size());
    return add(kind, {}) && enter();
  }
  bool close() {
    nodes_[open_.back()].next = nodes_.size();
    open_.pop_back();
    --depth;
    return true;
  }

  rapidjson::InsituStringStream* stream_ = nullptr;
  std::deque<Node> nodes_;  ///< In pre-order.
  std::vector<std::size_t> open_;
  std::string_view key_;
  mutable std::size_t error_offset_ = 0;
  bool is_limited_ = true;
};

using JsonValue = JsonTree::Value;
using JsonKind = JsonTree::Kind;

}  // namespace command::import
