name: Hardware report
description: Tell us how a model ran on your accelerator, whether it worked or not.
title: "Hardware report: MODEL on CARD"
body:
  - type: markdown
    attributes:
      value: >-
        Our tests run on no accelerator, so your report is how we correct the memory estimate and the
        flags for a card. Start the server with `imgkit run`, and leave it running.
  - type: textarea
    id: report
    attributes:
      label: The output of `imgkit test NAME --json`
      description: >-
        It has the card, the driver, the image and the real size of the cache. It holds no key, address
        or folder. The names of your model and image stay, so read it before you send it.
      render: json
    validations:
      required: true
  - type: textarea
    id: command
    attributes:
      label: How you started the server
      description: The `imgkit run` command, and the recipe if it is your own. Leave out any secret.
      render: shell
  - type: textarea
    id: notes
    attributes:
      label: Anything else
      description: What you had to change, and whether another program used the card.
