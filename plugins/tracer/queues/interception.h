// Passes the packets of an intercept queue through the clients on their way to the hardware.
#pragma once

#include <memory>
#include <vector>

#include "queues/client.h"

namespace tracer {

class Interceptor;

// The result must be kept until the queue has been destroyed.
std::shared_ptr<Interceptor> intercept(const Queue& queue, const std::vector<QueueClient*>& clients);

}  // namespace tracer
