// Passes the packets of an intercept queue through the clients on their way to the hardware.
#pragma once

#include <vector>

#include "queues/client.h"

namespace tracer {

void intercept(const Queue& queue, const std::vector<QueueClient*>& clients);

}  // namespace tracer
