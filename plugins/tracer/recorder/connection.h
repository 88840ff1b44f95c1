// A socket to `rocprof-py record`, which makes every decision. schemas/recording/README.md has the protocol.
#pragma once

#include <cstddef>
#include <string_view>

namespace tracer::recorder {

// Once a call has failed all later ones do, and the app runs on unrecorded.
class Connection {
 public:
  explicit Connection(std::string_view path);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close(); }

  bool send(std::string_view bytes);
  bool send_flag(bool flag) { return send(flag ? "1" : "0"); }
  bool receive(void* into, size_t bytes);

 private:
  void close();

  int descriptor_;
};

}  // namespace tracer::recorder
