# From the sources of SGLang 0.5.19 and 1.0.1. builder/servers/runtime.py explains the keys.
version: 1
tls:
  needs: [[ssl-certfile]]
first_phase: imports
milestones:
  - {line: 'Load weight begin', begins: loading weights}
  - {line: 'Load weight end', ends: loading weights, begins: warm-up}
  - {line: 'DeepGEMM warmup: +100%', ends: compiling, begins: warm-up}
  - {line: 'Try DeepGEMM JIT Compiling', begins: compiling}
  - {line: 'Capture [\w ]*[Gg]raph begin|Capturing (batches|num tokens)', begins: capturing graphs}
  - {line: 'Capture [\w ]*[Gg]raph end', ends: capturing graphs, begins: warm-up}
  - {line: 'The server is fired up', begins: first token}
# It joins no queue: any output of the scheduler, for any request, makes it answer.
heartbeat: {path: /health_generate}
