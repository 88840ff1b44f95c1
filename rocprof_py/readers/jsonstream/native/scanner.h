// Picks named fields out of a run of JSON values and lays them out as columns. See ../scanner.py.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jsonstream {

enum class Kind : int32_t { kInteger, kMicroseconds, kText, kJson };

enum class Stop : int32_t { kNone, kEndOfArray, kEndOfText, kMalformed, kTooDeep };

// Sparse: one entry for each value that was found, with the record it was found in.
struct Column {
  Kind kind;
  std::vector<int32_t> rows;
  std::vector<int64_t> numbers;  // The values, or for text where each ends.
  std::string text;

  void add(int32_t row, std::string_view value);
  void keep_rows_before(int32_t row);
};

class Scanner {
 public:
  // A path is keys and array indexes with dots between them; `*` is every element of an array.
  void add_field(std::string_view path, Kind kind);

  // Reads whole values, with commas between them, until `max_rows` are read or something else stops it.
  Stop scan(std::string_view text, int32_t max_rows);

  size_t consumed() const { return consumed_; }
  const std::vector<int64_t>& record_starts() const { return record_starts_; }
  const std::vector<Column>& columns() const { return columns_; }

 private:
  struct Node {
    std::string key;
    std::vector<size_t> columns;
    std::vector<Node> children;

    const Node* child(std::string_view name) const;
  };

  Stop read_value(const Node* node, int depth);
  Stop read_object(const Node* node, int depth);
  Stop read_array(const Node* node, int depth);
  Stop read_string();
  Stop read_word(size_t start);
  Stop expect(char wanted);
  bool take(char wanted);
  bool skip_space();

  Node root_;
  std::vector<Column> columns_;
  std::vector<int64_t> record_starts_;
  std::string_view text_;
  size_t at_ = 0;
  size_t consumed_ = 0;
  int32_t row_ = 0;
};

}  // namespace jsonstream
