version: 1
why: Triton's matmul pass fails for the K100's gfx926; gfx906 is compatible.
package: triton
versions: ">=3.0,<3.3"
edits:
  - file: backends/amd/compiler.py
    replace: pm, options.arch, options.matrix_instr_nonkdim
    # Only for that chip, so that the same image keeps the matrix cores of a K100_AI (gfx928).
    with: pm, options.arch.replace("gfx926", "gfx906"), options.matrix_instr_nonkdim
