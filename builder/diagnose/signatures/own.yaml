# What imgkit's own programs say as they stop a build or a start.
version: 1
signatures:
  - kind: patch-merged
    match:
      - text: ': the fix is already there: '
        with: '\berror: patch (?P<patch>[^\s:]+): '
        source: imgkit, builder/inside/patcher/failure.py
    cause: The base seems to have the fix of the patch {patch}, or a part of it.
    fix: >-
      `imgkit update RECIPE --base IMAGE` compares it with the old base, and drops each patch that
      the vendor has merged.

  - kind: patch-conflict
    match:
      - text: 'error: patch '
        with: '\berror: patch (?P<patch>[^\s:]+): '
        unless: 'the fix is already there|error: patch failed: '  # the second is git's
        source: imgkit, builder/inside/patcher/command.py
    cause: The patch {patch} does not fit this image.
    fix: Do what the patch's own error says. `imgkit patch check RECIPE` tries every patch at once.

  - kind: kept-package
    match:
      - text: "'image.keep' names"
        with: 'imgkit: .* names (?P<package>\S+),'
        source: imgkit, builder/inside/keep.py
    cause: The base has no {package} to keep.
    fix: Take it out of image.keep, or give the name that `pip list` shows in the base.

  - kind: kept-package
    match:
      - text: "in 'image.keep', was"
        with: "imgkit: the base image's (?P<package>\\S+)"
        source: imgkit, builder/inside/keep.py
    cause: A step replaced or removed the vendor's {package}.
    fix: 'Give that pip step `no_deps: true`, or take {package} out of image.keep.'

  - kind: own-error
    role: symptom  # the line before may tell why a download failed
    match:
      - text: 'imgkit: '
        with: 'imgkit: (cannot (download|fetch|start)|\S+ has (the sha256|no commit)|downloading needs|this (step|image) )'
        source: imgkit, builder/inside/fetch_source.sh and ray_cluster.py
      - text: 'error: '
        with: 'error: (\S+ (holds no such weights|does not have the SHA-256)|there is nothing under s3:|the key .* leads out of|no \.gguf file in)'
        source: imgkit, builder/inside/fetch_weights.py
    cause: One of imgkit's own programs in the image has stopped.
    fix: Correct what its message names.

# A patch's error quotes the file that it did not fit.
ignore:
  - '^(#\d+ [\d.]+ |\s*\| )?  [> ] [ \d]{4}\d \| '
