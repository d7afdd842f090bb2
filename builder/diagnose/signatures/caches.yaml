# A compile cache outlives its container, and so does any damage to it.
version: 1
signatures:
  - kind: compile-cache-damaged
    match:
      - text: file too short
        with: &in_the_cache /var/(tmp|cache/imgkit)/(vllm|sglang|triton|inductor|flashinfer)\b
        source: torch 2.13.0, with a kernel that was cut short
      - text: invalid ELF header
        with: *in_the_cache
        source: glibc 2.36, ld-linux-x86-64.so.2
      - text: 'JSONDecodeError:'
        near: &reading_it triton/(runtime/cache|compiler/compiler)\.py|_inductor/(codecache|runtime/autotune_cache)\.py|compilation/(caching|backends)\.py
        source: CPython 3.11, json/decoder.py
      - text: pickle data was truncated
        near: *reading_it
        source: CPython 3.11, pickle
    cause: A file in the compile cache is damaged, probably by a start that was killed as it wrote.
    fix: >-
      Stop the server, and clear its cache with `imgkit prune --caches`. For an exported file, remove
      its imgkit-cache volume, or its folder in the claim.

  - kind: home-not-writable
    match:
      - text: Permission denied
        with: denied\W+/var/(tmp|cache/imgkit)/(vllm|sglang|triton|inductor|flashinfer)\b
        unless: WARNING
        source: torch 2.13.0, with a cache that root had filled
    cause: The container's user may not write to the volume of the compile cache.
    fix: >-
      Remove the imgkit-cache volume, or let that user write to the claim. To keep no cache, use `--set
      container.compile_cache=false`.
