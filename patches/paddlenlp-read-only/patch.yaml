version: 1
why: >-
  After converting a Hugging Face checkpoint, PaddleNLP saves a copy beside it, which fails
  where the weights are mounted read-only. Loading does not need the copy.
package: paddlenlp
versions: "==3.0.0b4"
edits:
  - file: transformers/conversion_utils.py
    replace: "if not os.path.isfile(model_weight_file):"
    with: "if False:  # imgkit: converted weights stay in memory"
