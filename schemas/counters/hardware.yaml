# Counter blocks as aqlprofile names them. An architecture has those under `any`, its family and its own name.
# `slots` is how many events an instance counts at once; `instances` is per die, and for TA, TD and TCP per
# shader engine.
version: 1
blocks:
  any:
    GRBM: {slots: 2}
    GRBM_SE: {slots: 4}
    SQ: {slots: 8}
    SPI: {slots: 6}
    SX: {slots: 4}
    CPC: {slots: 2}
    CPF: {slots: 2}
    GDS: {slots: 4}
    TA: {slots: 2, instances: 16}
    TD: {slots: 2, instances: 16}
    TCP: {slots: 4, instances: 16}
    GCEA: {slots: 2, instances: 16}
  gfx8:
    TCC: {slots: 4, instances: 16}
    TCA: {slots: 4, instances: 2}
  gfx9:
    TCC: {slots: 4, instances: 16}
    TCA: {slots: 4, instances: 2}
    ATC: {slots: 4}
    ATCL2: {slots: 2}
    MCVML2: {slots: 8}
    RPB: {slots: 4}
  gfx908: &thirty_two_channels
    TCC: {slots: 4, instances: 32}
    TCA: {slots: 4, instances: 32}
    GCEA: {slots: 2, instances: 32}
  gfx90a: *thirty_two_channels
  gfx940: &several_dies
    TCA: {slots: 4, instances: 32}
    GCEA: {slots: 2, instances: 32}
  gfx941: *several_dies
  gfx942: *several_dies
  gfx950: *several_dies
  gfx10: &rdna
    GL1A: {slots: 4, instances: 4}
    GL1C: {slots: 4, instances: 4}
    GL2A: {slots: 4, instances: 32}
    GL2C: {slots: 4, instances: 32}
    GCR: {slots: 2}
    GUS: {slots: 2}
  gfx11: *rdna
  gfx12:
    TA: {slots: 2, instances: 2}
    TD: {slots: 2, instances: 2}
    TCP: {slots: 4, instances: 2}
    GL1A: {slots: 4}
    GL1C: {slots: 4, instances: 4}
    GL2A: {slots: 4, instances: 4}
    GL2C: {slots: 4, instances: 32}
    GCR: {slots: 2}

# From AMD's product specifications, for what ROCm shows as one GPU: an MI250 is two. `bandwidth` is in GB/s.
# Where the GPU's name does not tell two products apart, the first is taken.
products:
  - {name: MI50, architecture: gfx906, compute_units: 60, shader_engines: 4, bandwidth: 1024}
  - {name: MI100, architecture: gfx908, compute_units: 120, shader_engines: 8, bandwidth: 1228.8}
  - {name: MI210, architecture: gfx90a, compute_units: 104, shader_engines: 8, bandwidth: 1638.4}
  - {name: MI250X, architecture: gfx90a, compute_units: 110, shader_engines: 8, bandwidth: 1638.4}
  - {name: MI300X, architecture: gfx942, compute_units: 304, shader_engines: 32, dies: 8, bandwidth: 5300}
  - {name: MI325X, architecture: gfx942, compute_units: 304, shader_engines: 32, dies: 8, bandwidth: 6000}
  - {name: MI300A, architecture: gfx942, compute_units: 228, shader_engines: 24, dies: 6, bandwidth: 5300}
  - {name: MI355X, architecture: gfx950, compute_units: 256, shader_engines: 32, dies: 8, bandwidth: 8000}
  - {name: 7900 XTX, architecture: gfx1100, compute_units: 96, shader_engines: 6, bandwidth: 960}
  - {name: W7900, architecture: gfx1100, compute_units: 96, shader_engines: 6, bandwidth: 864}
  - {name: 7900 XT, architecture: gfx1100, compute_units: 84, shader_engines: 6, bandwidth: 800}
  - {name: 7900 GRE, architecture: gfx1100, compute_units: 80, shader_engines: 6, bandwidth: 576}
  - {name: W7800, architecture: gfx1100, compute_units: 70, shader_engines: 5, bandwidth: 576}
  - {name: 7800 XT, architecture: gfx1101, compute_units: 60, shader_engines: 3, bandwidth: 624}
  - {name: 6900 XT, architecture: gfx1030, compute_units: 80, shader_engines: 4, bandwidth: 512}
  - {name: 6800 XT, architecture: gfx1030, compute_units: 72, shader_engines: 4, bandwidth: 512}
  - {name: 9070 XT, architecture: gfx1201, compute_units: 64, shader_engines: 4, bandwidth: 640}
