// Shows columns to SQLite as a virtual table, from which one INSERT takes a whole batch. That costs a third
// less than binding each cell.
#include <cstdint>
#include <new>
#include <string>
#include <string_view>

#include "columns.h"
#include "sqlite.h"

namespace rocprof_py {
namespace {

// They are named c0, c1 and so on. Our widest table has half as many.
constexpr int kColumns = 128;

struct Batch {
  const Column* columns = nullptr;
  int64_t column_count = 0, rows = 0;
};
// What the table holds while this thread is in `execute_with_batch`. At other times it is empty.
thread_local Batch current_batch;

// These two start with the members of sqlite3_vtab and sqlite3_vtab_cursor.
struct Table {
  const Module* module;
  int references;
  char* error;
  const Sqlite* sqlite;
};
struct Cursor {
  Table* table;
  Batch batch;
  int64_t row;
};

int connect(Connection* connection, const Sqlite* sqlite, int, const char* const*, Table** table,
            char**) try {
  std::string columns = "c0";
  for (int index = 1; index < kColumns; ++index) columns += ", c" + std::to_string(index);
  if (const int status = sqlite->declare_vtab(connection, ("CREATE TABLE x(" + columns + ")").c_str())) {
    return status;
  }
  *table = new Table{nullptr, 0, nullptr, sqlite};
  return kOk;
} catch (const std::bad_alloc&) {
  return kNoMemory;
}

// A row draws on more columns than the processor reads ahead by itself.
int go_to_next_row(Cursor* cursor) {
  constexpr int64_t kRowsPerLine = 8, kRowsAhead = 2 * kRowsPerLine;
  const Batch& batch = cursor->batch;
  const int64_t ahead = ++cursor->row + kRowsAhead;
  if (ahead % kRowsPerLine != 0 || ahead >= batch.rows) return kOk;
  for (const Column* column = batch.columns; column != batch.columns + batch.column_count; ++column) {
    const auto* cells = column->entries ? column->entries : static_cast<const int64_t*>(column->values);
    if (cells) __builtin_prefetch(cells + column->offset + ahead);
  }
  return kOk;
}

int give_cell(Cursor* cursor, Context* result, int index) {
  if (index >= cursor->batch.column_count) return kOk;
  const Sqlite& sqlite = *cursor->table->sqlite;
  const Column& column = cursor->batch.columns[index];
  if (!column.has(cursor->row)) return kOk;  // A result is NULL until it is set.
  if (column.type == CellType::kInteger) {
    sqlite.result_int64(result, column.integer(cursor->row));
  } else if (column.type == CellType::kReal) {
    sqlite.result_double(result, column.real(cursor->row));
  } else {
    const std::string_view text = column.string(cursor->row);
    if (text.size() > INT32_MAX) return kTooBig;
    sqlite.result_text(result, text.data(), static_cast<int>(text.size()), nullptr);
  }
  return kOk;
}

}  // namespace

// Version 1 of sqlite3_module. With no `create`, its table exists under the module's name and in no file.
struct Module {
  int version = 1;
  void (*create)() = nullptr;
  decltype(&connect) connect_table = connect;
  int (*best_index)(Table*, void*) = [](Table*, void*) { return kOk; };
  int (*disconnect)(Table*) = [](Table* table) {
    delete table;
    return kOk;
  };
  void (*destroy)() = nullptr;
  int (*open)(Table*, Cursor**) = [](Table* table, Cursor** cursor) {
    *cursor = new (std::nothrow) Cursor{table, current_batch, 0};
    return *cursor ? kOk : kNoMemory;
  };
  int (*close)(Cursor*) = [](Cursor* cursor) {
    delete cursor;
    return kOk;
  };
  int (*filter)(Cursor*, int, const char*, int, Value**) = [](Cursor* cursor, int, const char*, int,
                                                              Value**) {
    cursor->row = 0;
    return kOk;
  };
  int (*next)(Cursor*) = go_to_next_row;
  int (*is_at_end)(Cursor*) = [](Cursor* cursor) -> int { return cursor->row >= cursor->batch.rows; };
  decltype(&give_cell) column = give_cell;
  int (*rowid)(Cursor*, int64_t*) = [](Cursor* cursor, int64_t* id) {
    *id = cursor->row;
    return kOk;
  };
  void (*for_writing[7])() = {};
};

ROCPROF_PY_EXPORT int define_batch_table(const Sqlite* sqlite, Connection* connection, const char* name) {
  static const Module module;
  return sqlite->create_module(connection, name, &module, sqlite);
}

// Runs a statement that reads the table, whose first columns are these.
ROCPROF_PY_EXPORT int execute_with_batch(const Sqlite* sqlite, Statement* statement, const Column* columns,
                                         int64_t column_count, int64_t rows) {
  current_batch = {columns, column_count, rows};
  const int status = sqlite->step(statement);
  current_batch = {};
  return status;
}

}  // namespace rocprof_py
