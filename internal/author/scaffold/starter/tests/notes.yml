tests:
  - name: a note is found by its author alone
    steps:
      - as: {sub: ada}
        call: {tool: notes_create, arguments: {title: Buy milk}}
        expect: {result: {data: {author: ada}}}
      - as: {sub: ada}
        call: {tool: search-notes, arguments: {word: milk}}
        expect: {result: {rowCount: 1}}
      - as: {sub: bob}
        call: {tool: search-notes, arguments: {word: milk}}
        expect: {result: {rowCount: 0}}
