// Times the asynchronous copies that HIP does not report.
#pragma once

namespace tracer::hsa {

void hook_copies();
void finish_copies();

}  // namespace tracer::hsa
