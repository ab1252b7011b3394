id: test_simple_prompt
kind: prompt
recipe: prompt-text
description: Asks for a summary of the notes.
response:
  text: {template: simple-prompt.txt.tpl}
