// Moves rows between SQLite statements and columns. SQLite's functions come from the caller, so that
// this uses the same copy of SQLite as Python does and needs no headers.
#include <cstring>
#include <new>
#include <string>
#include <vector>

#include "columns.h"

namespace rocprof_py {

struct Statement;

struct Sqlite {
  int (*step)(Statement*);
  int (*reset)(Statement*);
  int (*bind_null)(Statement*, int);
  int (*bind_int64)(Statement*, int, int64_t);
  int (*bind_double)(Statement*, int, double);
  int (*bind_text)(Statement*, int, const char*, int, void (*)(void*));
  void* (*column_value)(Statement*, int);
  int (*value_type)(void*);
  int64_t (*value_int64)(void*);
  double (*value_double)(void*);
  const char* (*value_blob)(void*);
  int (*value_bytes)(void*);
};

// What Python sees of one fetched column.
struct FetchedView {
  const CellType* types;
  const int64_t* values;  // an integer, the bits of a double, or 0
  const int64_t* text_ends;
  const char* text;
  int64_t text_bytes;
  int64_t types_seen;  // one bit per CellType
};

namespace {

constexpr int kOk = 0, kNoMemory = 7, kTooBig = 18, kRow = 100, kDone = 101;
constexpr int kSqliteInteger = 1, kSqliteFloat = 2, kSqliteNull = 5;
// A batch ends early at this much text, so that long rows do not multiply its memory.
constexpr size_t kBatchTextBytes = 32 << 20;

int bind(const Sqlite& sqlite, Statement* statement, int parameter, const Column& column, int64_t row) {
  if (!column.has(row)) return sqlite.bind_null(statement, parameter);
  if (column.type == CellType::kInteger) return sqlite.bind_int64(statement, parameter, column.integer(row));
  if (column.type == CellType::kReal) return sqlite.bind_double(statement, parameter, column.real(row));
  const std::string_view text = column.string(row);
  if (text.size() > INT32_MAX) return kTooBig;
  return sqlite.bind_text(statement, parameter, text.data(), static_cast<int>(text.size()), nullptr);
}

struct FetchedColumn {
  std::vector<CellType> types;
  std::vector<int64_t> values;
  std::vector<int64_t> text_ends;  // as Arrow's offsets; empty until the first text
  std::string text;
  int64_t types_seen = 0;

  void clear() {
    types.clear();
    values.clear();
    text_ends.clear();
    text.clear();
    types_seen = 0;
  }

  // Returns the bytes of text added.
  size_t append(const Sqlite& sqlite, void* cell) {
    CellType type = CellType::kNull;
    int64_t value = 0;
    size_t length = 0;
    switch (sqlite.value_type(cell)) {
      case kSqliteNull:
        break;
      case kSqliteInteger:
        type = CellType::kInteger;
        value = sqlite.value_int64(cell);
        break;
      case kSqliteFloat: {
        type = CellType::kReal;
        const double real = sqlite.value_double(cell);
        std::memcpy(&value, &real, sizeof value);
        break;
      }
      default:
        type = CellType::kText;
        if (text_ends.empty()) text_ends.resize(types.size() + 1);
        if (const char* bytes = sqlite.value_blob(cell))
          text.append(bytes, length = sqlite.value_bytes(cell));
    }
    types.push_back(type);
    values.push_back(value);
    if (!text_ends.empty()) text_ends.push_back(text.size());
    types_seen |= 1 << static_cast<int>(type);
    return length;
  }

  FetchedView view() const {
    return {types.data(), values.data(), text_ends.data(), text.data(), static_cast<int64_t>(text.size()),
            types_seen};
  }
};

}  // namespace

using Fetched = std::vector<FetchedColumn>;

// Runs the statement `steps` times, each with the next `rows_per_step` rows as its parameters.
ROCPROF_PY_EXPORT int execute_rows(const Sqlite* sqlite, Statement* statement, const Column* columns,
                                   int64_t column_count, int64_t row, int64_t steps, int64_t rows_per_step) {
  for (int64_t step = 0; step < steps; ++step) {
    int parameter = 1;
    for (const int64_t end = row + rows_per_step; row < end; ++row) {
      for (int64_t column = 0; column < column_count; ++column) {
        if (const int status = bind(*sqlite, statement, parameter++, columns[column], row)) return status;
      }
    }
    if (const int status = sqlite->step(statement); status != kDone) return status;
    sqlite->reset(statement);
  }
  return kOk;
}

ROCPROF_PY_EXPORT Fetched* new_fetched() { return new Fetched; }

ROCPROF_PY_EXPORT void delete_fetched(Fetched* fetched) { delete fetched; }

// Fetches up to *rows rows and sets *rows to their number. Returns kRow if more may follow, kDone, or an
// error. The views hold until the next call.
ROCPROF_PY_EXPORT int fetch_rows(const Sqlite* sqlite, Statement* statement, Fetched* fetched,
                                 FetchedView* views, int64_t column_count, int64_t* rows) try {
  fetched->resize(column_count);
  for (FetchedColumn& column : *fetched) column.clear();
  int status = kRow;
  int64_t row = 0;
  for (size_t text_bytes = 0; row < *rows && text_bytes < kBatchTextBytes; ++row) {
    if ((status = sqlite->step(statement)) != kRow) break;
    for (int column = 0; column < column_count; ++column) {
      text_bytes += (*fetched)[column].append(*sqlite, sqlite->column_value(statement, column));
    }
  }
  *rows = row;
  for (int64_t column = 0; column < column_count; ++column) views[column] = (*fetched)[column].view();
  return status;
} catch (const std::bad_alloc&) {
  return kNoMemory;
}

}  // namespace rocprof_py
