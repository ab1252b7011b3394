id: test_prompt_with_arguments
kind: prompt
recipe: prompt-text
description: Asks for a comparison.
input:
  arg1: {required: true, description: The first thing., enum: [testValue1, testValue3, other]}
  arg2: {required: true, description: The second thing.}
response:
  text:
    template: arguments-prompt.txt.tpl
    model: {first: params.arg1, second: params.arg2}
